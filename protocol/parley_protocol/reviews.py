"""Messages of reviews, which belong to the `panels` capability."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from parley_protocol.agents import Count, Fallback, MaxSeconds, MaxTokens, Seconds, StoppedBy, WaitForQuota, Word
from parley_protocol.evidence import Evidence
from parley_protocol.panel_params import PanelParams
from parley_protocol.params import Params

Severity = Literal["critical", "high", "medium", "low", "info"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
ProofStatus = Literal["reproduced", "disputed", "unproven", "not_tried"]
ProverVerdict = Literal["real", "wrong", "intended", "untestable"]
Origin = Literal["introduced", "already_there"]
Stopped = Literal["clean", "rounds", "budget", "stuck"]
Rounds = Annotated[int, Meta(ge=1, le=10, description="The most rounds of reviewing and mending.")]


class ReviewParams(PanelParams, frozen=True):
    """The parameters of `panels.review`. With no change named, it reviews the uncommitted ones."""

    base: Annotated[str | None, Meta(description="Review the commits since this ref instead.")] = None
    focus: str = ""
    timeout: Seconds | None = None
    with_uncommitted: Annotated[bool, Meta(description="With `base`: the uncommitted changes too.")] = False
    staged: bool = False
    commit: Word | None = None
    range: Annotated[Word | None, Meta(description="A..B, or A...B.")] = None
    patch: Annotated[str | None, Meta(description="The text of a unified diff.")] = None
    paths: Annotated[list[Word], Meta(description="Only these files, folders or patterns, from `cwd`.")] = []
    exclude: list[Word] = []
    require: Annotated[Count | Literal["all"] | None, Meta(description="How many must read each file.")] = None
    fail_on: Annotated[Severity | None, Meta(description="The least severity that fails the gate.")] = None
    reproduced_only: Annotated[bool, Meta(description="Only reproduced findings fail the gate.")] = False
    prove: bool = False
    prover: str | None = None
    max_proofs: Annotated[int, Meta(ge=1, le=100)] = 8
    fallback: Fallback = None
    job: Annotated[str | None, Meta(description="Review the patch of a candidate, or a delegation's best.")] = None
    intent: Annotated[str, Meta(description="What the change is for. Default: its commit messages.")] = ""
    check: Annotated[str | None, Meta(description="The tests that a fix must not break. Default: the project's.")] = (
        None
    )
    check_timeout: Seconds = 900
    fix: Annotated[bool, Meta(description="Prove the findings, and gather the tests and fixes as one patch.")] = False
    rounds: Rounds = 3
    max_tokens: MaxTokens = None
    max_seconds: MaxSeconds = None
    wait_for_quota: WaitForQuota = False


class Proof(Struct, omit_defaults=True):
    """An attempt to show a finding with a test.

    `reproduced` means that Parley saw a test of `command` run and fail without the prover's fix, and pass with it.
    """

    status: ProofStatus
    reason: str
    command: str | None = None
    output: str | None = None
    job_id: str | None = None
    agent: str | None = None
    error_type: Annotated[str | None, Meta(description="Set if the prover itself failed.")] = None
    verdict: Annotated[ProverVerdict | None, Meta(description="The prover's own word.")] = None
    evidence: Annotated[Evidence | None, Meta(description="What `command` shows about the fix.")] = None
    origin: Annotated[Origin | None, Meta(description="Null where the base cannot say.")] = None
    test_passes: Annotated[bool, Meta(description="The prover's test passes with no fix.")] = False
    fix: Annotated[str | None, Meta(description="The fix as a diff, without its test. A long one is cut.")] = None
    fix_problem: Annotated[str | None, Meta(description="How the fix harms the project's tests, if it does.")] = None


class Finding(Struct, kw_only=True):
    """A defect that reviewers report. `verified` means that `quote` is in `file`, not that the claim is right."""

    file: str
    line: int | None
    severity: Severity
    title: str
    detail: str
    quote: str
    verified: bool = False
    agents: list[str]
    also: Annotated[list[str], Meta(description="How the other agents put it.")] = []
    excerpt: Annotated[str, Meta(description="The code around it, with line numbers.")] = ""
    id: Annotated[str, Meta(description="The same in later reviews, for as long as its code is.")] = ""
    in_diff: bool = True
    is_about_deleted_code: bool = False
    dismissed: bool = False
    dismissal_reason: str | None = None
    history: Annotated[Literal["new", "still_there"] | None, Meta(description="Null in a first review.")] = None
    proof: Proof | None = None
    is_carried_over: Annotated[bool, Meta(description="Not reported again, though its code is unchanged.")] = False


class Fix(Struct, kw_only=True):
    """What the fix loop has done. A finding is `fixed` once its proof's test passes with the patch."""

    job_id: Annotated[str | None, Meta(description="The one patch to apply. Null if there is none.")] = None
    rounds: Annotated[int, Meta(description="How many have begun.")] = 1
    stopped: Annotated[Stopped | None, Meta(description="Null until the loop has come to its end.")] = None
    fixed: list[Finding] = []
    open: list[Finding] = []
    evidence: Annotated[Evidence | None, Meta(description="What the project's check shows about the patch.")] = None


class KnownFinding(Struct):
    """A finding of an earlier review."""

    id: str
    file: str
    severity: Severity
    title: str
    reason: Annotated[str | None, Meta(description="Why it was dismissed, if it is.")] = None


class Reviewer(Struct, omit_defaults=True):
    """How one agent fared with one part of the diff."""

    agent: str
    status: Literal["ok", "unreadable", "failed"]
    files: list[str]
    job_id: str | None = None
    reply: str | None = None
    error: str | None = None
    error_type: str | None = None
    suggestion: str | None = None
    conversation: Annotated[str | None, Meta(description="Continue it to ask about the review.")] = None


class Review(Struct, kw_only=True):
    """The result of a review. With nothing to review it has no job. `left_out` gives each file's reason."""

    job_id: str | None = None
    root: str
    message: str
    findings: list[Finding] = []
    reviewers: list[Reviewer] = []
    left_out: dict[str, str] = {}
    unreviewed: Annotated[list[str], Meta(description="Files with text that too few reviewers have read.")] = []
    gone: Annotated[
        list[KnownFinding], Meta(description="Earlier findings whose code has changed, or whose proof passes.")
    ] = []
    warnings: list[str] = []
    gate_failures: Annotated[list[str], Meta(description="Why the review does not pass. Empty if it does.")] = []
    fix: Fix | None = None
    stopped_by: StoppedBy = None


class DismissalsParams(Params, frozen=True):
    """The parameters of `panels.dismissals`."""

    cwd: str


class DismissParams(DismissalsParams, frozen=True):
    """The parameters of `panels.dismiss`."""

    finding: Annotated[str, Meta(description="A finding's id.")]
    reason: Annotated[str, Meta(max_length=2000)] = ""
    restore: Annotated[bool, Meta(description="Take the dismissal back.")] = False


class Dismissals(Struct):
    """The findings that are dismissed in one repository."""

    findings: list[KnownFinding]
