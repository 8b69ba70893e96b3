"""Messages of the `panels` capability. A panel is a job made of jobs."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from parley_protocol.agents import RunOptions, Seconds, Usage
from parley_protocol.jobs import Job
from parley_protocol.params import Params

Vote = Literal["agree", "disagree", "abstain"]
ConsensusType = Literal["unanimous", "supermajority", "majority"]
Severity = Literal["critical", "high", "medium", "low", "info"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
PANEL_KINDS = ("answers", "meeting", "review")

Members = Annotated[list[str], Meta(max_length=16, description="Default: the installed ones.")]
Detach = Annotated[bool, Meta(description="Return at once; `panels.get` has the result later.")]


class PanelParams(Params, frozen=True, kw_only=True):
    """Who takes part in a panel, and where they work."""

    agents: Members = []
    cwd: str | None = None
    detach: Detach = False


class AskPanelParams(RunOptions, frozen=True, kw_only=True):
    """The parameters of `panels.ask`."""

    prompt: str
    agents: Members = []
    cwd: str | None = None
    detach: Detach = False


class Contribution(Struct, omit_defaults=True):
    """One agent's answer, or its failure. From `next_offset` on, the text is to be had with `jobs.get`."""

    success: bool
    job_id: str | None = None
    response: str | None = None
    next_offset: int | None = None
    model: str | None = None
    usage: Usage | None = None
    duration: float | None = None
    error: str | None = None
    error_type: str | None = None
    suggestion: str | None = None
    partial_text: str | None = None


class PanelAnswers(Struct):
    """The result of `panels.ask`, by agent."""

    job_id: str
    agents: list[str]
    responses: dict[str, Contribution] = {}


class MeetParams(PanelParams, frozen=True):
    """The parameters of `panels.meet`."""

    topic: Annotated[str, Meta(description="The proposal that every round votes on.")]
    max_rounds: Annotated[int, Meta(ge=1, le=20)] = 5
    timeout_per_round: Seconds = 300
    consensus_type: ConsensusType = "unanimous"


class Statement(Struct, omit_defaults=True):
    """What one agent said in one round, and its vote."""

    agent_name: str
    response: str
    vote: Vote
    timestamp: str
    job_id: str | None = None
    error: str | None = None


class VoteSummary(Struct):
    """How many voted each way."""

    agree: int
    disagree: int
    abstain: int


class Round(Struct):
    """One round of a meeting."""

    round_number: int
    responses: list[Statement]
    is_unanimous: bool
    vote_summary: VoteSummary


class Meeting(Struct, kw_only=True):
    """A meeting. `final_consensus` is the proposal once it has passed, and `dissent` whoever last did not agree."""

    meeting_id: str
    topic: str
    agents: list[str]
    consensus_type: ConsensusType
    status: Literal["waiting", "running", "consensus", "no_consensus", "error"] = "running"
    rounds: list[Round] = []
    total_rounds: int = 0
    final_consensus: str | None = None
    dissent: list[Statement] = []
    started_at: str
    ended_at: str | None = None
    error_message: str | None = None


class ReviewParams(PanelParams, frozen=True):
    """The parameters of `panels.review`."""

    base: Annotated[str | None, Meta(description="Review the commits since this ref instead.")] = None
    focus: str = ""
    timeout: Seconds | None = None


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


class Review(Struct, kw_only=True):
    """The result of a review. With nothing to review it has no job. `left_out` gives each file's reason."""

    job_id: str | None = None
    root: str
    message: str
    findings: list[Finding] = []
    reviewers: list[Reviewer] = []
    left_out: dict[str, str] = {}
    unreviewed: Annotated[list[str], Meta(description="Files of which no agent gave a readable review.")] = []


class Panel(Struct):
    """A panel's job, and its result so far under the key for its kind."""

    job: Job
    answers: PanelAnswers | None = None
    meeting: Meeting | None = None
    review: Review | None = None
