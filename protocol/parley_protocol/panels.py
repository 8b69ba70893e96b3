"""Messages of the `panels` capability. A panel is a job made of jobs."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from parley_protocol.agents import MaxSeconds, MaxTokens, RunOptions, Seconds, StoppedBy, Usage, WaitForQuota
from parley_protocol.jobs import Job
from parley_protocol.panel_params import Detach, Members, PanelParams
from parley_protocol.reviews import SEVERITIES as SEVERITIES
from parley_protocol.reviews import Finding as Finding
from parley_protocol.reviews import Review as Review
from parley_protocol.reviews import Reviewer as Reviewer
from parley_protocol.reviews import ReviewParams as ReviewParams
from parley_protocol.reviews import Severity as Severity

Vote = Literal["agree", "disagree", "abstain"]
ConsensusType = Literal["unanimous", "supermajority", "majority"]
PANEL_KINDS = ("answers", "meeting", "review")


class AskPanelParams(RunOptions, frozen=True, kw_only=True):
    """The parameters of `panels.ask`."""

    prompt: str
    agents: Members = []
    cwd: str | None = None
    detach: Detach = False


class Contribution(Struct, omit_defaults=True):
    """One agent's answer, or its failure. If the text was cut, `jobs.get` has the rest from `next_offset` on."""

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
    agent: Annotated[str | None, Meta(description="Who answered, which may be the member's fallback.")] = None
    resets_at: str | None = None
    data: Any = None
    warnings: list[str] = []


class PanelAnswers(Struct):
    """The result of `panels.ask`, by agent."""

    job_id: str
    agents: list[str]
    responses: dict[str, Contribution] = {}
    warnings: list[str] = []
    stopped_by: StoppedBy = None


class MeetParams(PanelParams, frozen=True):
    """The parameters of `panels.meet`."""

    topic: Annotated[str, Meta(description="The proposal that every round votes on.")]
    max_rounds: Annotated[int, Meta(ge=1, le=20)] = 5
    timeout_per_round: Seconds = 300
    consensus_type: ConsensusType = "unanimous"
    max_tokens: MaxTokens = None
    max_seconds: MaxSeconds = None
    wait_for_quota: WaitForQuota = False


class Statement(Struct, omit_defaults=True):
    """What one agent said in one round, and its vote."""

    agent_name: str
    response: str
    vote: Vote
    timestamp: str
    job_id: str | None = None
    error: str | None = None
    warnings: list[str] = []
    abstained_because: Annotated[str | None, Meta(description="Why it counts as abstaining, unless it said so.")] = None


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
    rejected: Annotated[bool, Meta(description="All disagreed, which ends a meeting as `no_consensus`.")] = False
    warnings: list[str] = []
    stopped_by: StoppedBy = None


class Panel(Struct):
    """A panel's job, and its result so far under the key for its kind."""

    job: Job
    answers: PanelAnswers | None = None
    meeting: Meeting | None = None
    review: Review | None = None
