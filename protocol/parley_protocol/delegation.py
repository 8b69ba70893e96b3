"""Messages of the `delegation` capability. A delegation is a job, and so is each of its candidates."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from parley_protocol.agents import Fallback, MaxSeconds, MaxTokens, Seconds, StoppedBy, Usage, WaitForQuota
from parley_protocol.evidence import Evidence, ListedTest, Verdict
from parley_protocol.jobs import PAGE_CHARACTERS, JobParams, Status
from parley_protocol.params import Params
from parley_protocol.reviews import Fix, Rounds

CheckStatus = Literal["passed", "passed_with_changed_tests", "failed", "not_run"]
Change = Literal["added", "modified", "deleted", "renamed"]
DecidedBy = Literal["only_one", "judge", "cross", "evidence", "size"]
AtLeast = Annotated[
    Verdict | None, Meta(description="The verdict that qualifies a patch, in place of a passing check.")
]
NoCross = Annotated[bool, Meta(description="Do not run each candidate's tests on its rivals' code.")]


class DelegateParams(Params, frozen=True):
    """The parameters of `delegation.start`."""

    task: str
    cwd: str
    agents: Annotated[list[str], Meta(description="Default: the project's, or else the default agent.")] = []
    best_of: Annotated[Annotated[int, Meta(ge=1)] | None, Meta(description="Default: one for each agent.")] = None
    check: Annotated[str | None, Meta(description="A shell command that exits with 0 if all is well.")] = None
    retries: Annotated[int, Meta(ge=0, le=20, description="How often a failing check goes back to its agent.")] = 0
    judge: Annotated[str | None, Meta(description="An agent that ranks the candidates that pass.")] = None
    detach: bool = False
    continue_from: Annotated[str | None, Meta(description="A candidate to go on from; `task` has the remarks.")] = None
    timeout: Annotated[Seconds | None, Meta(description="For each try of an agent. Default: 1800.")] = None
    check_timeout: Seconds = 900
    fallback: Fallback = None
    no_check: Annotated[bool, Meta(description="Run no check, though the project or `continue_from` has one.")] = False
    at_least: AtLeast = None
    no_cross: NoCross = False
    first: Annotated[bool, Meta(description="End the other candidates as soon as one qualifies.")] = False
    review: Annotated[list[str], Meta(description="Agents that review the best patch, which is then mended.")] = []
    rounds: Rounds = 3
    max_tokens: MaxTokens = None
    max_seconds: MaxSeconds = None
    wait_for_quota: WaitForQuota = False


class RecheckParams(JobParams, frozen=True):
    """The parameters of `delegation.check`. The job is a delegation, or one of its candidates."""

    check: Annotated[str | None, Meta(description="Default: the delegation's, or else the project's.")] = None
    at_least: AtLeast = None
    no_cross: NoCross = False
    check_timeout: Seconds = 900


class Check(Struct):
    """What Parley saw when it ran the check. `note` says what the exit code does not."""

    status: CheckStatus = "not_run"
    exit_code: int | None = None
    output: str = ""
    note: str | None = None


class FileChange(Struct):
    """One file of a patch. Its path starts at the repository's root, and a binary file counts no lines."""

    path: str
    change: Change
    added: int
    removed: int
    old_path: str | None = None


class Cross(Struct):
    """The rivals whose proving tests a candidate's code passes, and those with one that it fails."""

    passed: list[str] = []
    failed: list[str] = []


class Disagreement(Struct):
    """Two candidates that fail each other's tests. `tests` has one of each candidate's, as it fails with the other."""

    candidates: list[str]
    tests: list[ListedTest]


class Candidate(Struct, kw_only=True):
    """One agent's try at the task. `summary` is what the agent says of it, which Parley has not checked."""

    job_id: str
    agent: str
    status: Status = "queued"
    summary: str = ""
    files: list[FileChange] = []
    check: Check
    usage: Usage | None = None
    duration: float = 0
    error: str | None = None
    error_type: str | None = None
    suggestion: str | None = None
    evidence: Evidence | None = None
    cross: Cross | None = None
    gave_up: Annotated[str | None, Meta(description="The agent's reason, if it gave up.")] = None
    retries: Annotated[int, Meta(description="How often it was sent back.")] = 0
    code_lines: Annotated[int, Meta(description="The lines added and removed, tests not counted.")] = 0
    applied: Annotated[bool, Meta(description="Its patch, or a part of it, has been applied and not undone.")] = False


class Judgement(Struct):
    """Why the judge put the best candidate first, or the error that kept it from judging."""

    agent: str
    job_id: str | None = None
    reason: str | None = None
    error: str | None = None
    ranking: Annotated[list[str] | None, Meta(description="The best first. Empty if it rejects every patch.")] = None


class Delegation(Struct, kw_only=True):
    """The result of a delegation. Once it has ended, its candidates are in the order of their rank."""

    job_id: str
    status: Status = "running"
    root: str
    message: str
    best: str | None = None
    check_command: str | None = None
    baseline: Annotated[Check | None, Meta(description="The check on the untouched checkout.")] = None
    candidates: list[Candidate] = []
    judgement: Judgement | None = None
    warnings: list[str] = []
    at_least: AtLeast = None
    decided_by: Annotated[DecidedBy | None, Meta(description="What put the best ahead of the next.")] = None
    disagreements: list[Disagreement] = []
    fix: Annotated[Fix | None, Meta(description="With `review`: what became of the best patch.")] = None
    stopped_by: StoppedBy = None


class DiffParams(JobParams, frozen=True):
    """The parameters of `delegation.diff`. The job is a candidate, or a delegation for its best one."""

    offset: Annotated[int, Meta(ge=0, le=2**53, description="Counted in bytes of UTF-8.")] = 0
    limit: Annotated[int, Meta(ge=4, le=PAGE_CHARACTERS)] = PAGE_CHARACTERS


class PatchPage(Struct):
    """A part of a candidate's patch. The pages join to what `git apply` takes."""

    job_id: str
    patch: str
    next_offset: int | None


class ApplyParams(JobParams, frozen=True):
    """The parameters of `delegation.apply`. The job is a candidate, or a delegation for its best one."""

    paths: Annotated[list[str], Meta(description="Only these files or folders: absolute, or from the root.")] = []
    markers: Annotated[bool, Meta(description="Write conflicts into the files, in place of refusing.")] = False


class BranchParams(JobParams, frozen=True):
    """The parameters of `delegation.branch`. The job is a candidate, or a delegation for its best one."""

    name: Annotated[str | None, Meta(description="Default: `parley/` and the start of the candidate's id.")] = None


class Branch(Struct, kw_only=True):
    """The result of `delegation.branch`: a new branch, whose last commit is the patch."""

    job_id: str
    root: str
    name: str
    commit: str
    uncommitted: Annotated[list[str], Meta(description="The user's files in a commit before the patch's.")] = []
    warnings: list[str] = []


class Applied(Struct):
    """The result of `delegation.apply` and `delegation.undo`: the candidate, and the files that were written."""

    job_id: str
    root: str
    files: list[str]
    warnings: list[str] = []
    conflicts: Annotated[list[str], Meta(description="The files that now have conflict markers.")] = []


class InitParams(Params, frozen=True):
    """The parameters of `delegation.init`."""

    cwd: str
    check: Annotated[str | None, Meta(description="Default: the project's own, or one that its files suggest.")] = None
    dry_run: Annotated[bool, Meta(description="Try the check, but write nothing.")] = False
    check_timeout: Seconds = 900


class ProjectInit(Struct, kw_only=True):
    """The result of `delegation.init`: how a check went on a copy of the checkout, and whether it was saved."""

    job_id: str
    message: str = ""
    check_command: str
    check: Check | None = None
    other_checks: Annotated[list[str], Meta(description="Further commands that the project's files suggest.")] = []
    config: Annotated[str, Meta(description="The path of config.toml.")]
    table: Annotated[str, Meta(description="The project's table in TOML, with only the keys to set.")]
    written: bool = False
    warnings: list[str] = []
