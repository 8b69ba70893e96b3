"""Messages of the `agents` capability."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from parley_protocol.handshake import Access
from parley_protocol.params import Params

Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
Login = Literal["found", "missing", "unknown"]
Seconds = Annotated[float, Meta(gt=0, le=7 * 24 * 3600)]
# A model's name does travel in argv, so it may not look like a flag.
ModelName = Annotated[str, Meta(pattern=r"^[^\s\x00-][^\x00\n]*$", max_length=1024)]
Count = Annotated[int, Meta(ge=1)]
Command = Annotated[str, Meta(pattern=r"^[^\x00]+$")]
Word = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
Folder = Annotated[str, Meta(pattern=r"^[/~][^\x00]*$")]
VariableName = Annotated[str, Meta(pattern=r"^[^\x00=]+$")]

DEMO_NOTE = "It follows a script and asks no model. For trying Parley, and for writing a client."

_USERS_ONLY = {"tool": False}  # a model may not choose these
_BY_HAND = {"flag": False, "tool": False}  # their flags and arguments are not generated from this declaration
Fallback = Annotated[
    list[str] | None,
    Meta(description="Who takes over if an agent cannot. Default: from config.toml.", extra=_USERS_ONLY),
]


class ListParams(Params, frozen=True):
    """The parameters of `agents.list`."""

    check_auth: Annotated[bool, Meta(description="Spend one small model call per agent to test its log-in.")] = False


class AgentInfo(Struct):
    """One agent, as it is installed for the client that asks."""

    name: str
    command: str
    installed: bool
    path: str | None
    version: str | None
    read_only_enforced: bool
    install_hint: str
    authenticated: bool | None = None
    driver: str = "file"
    supported_args: list[str] = []
    note: str = ""
    sandbox: Annotated[str | None, Meta(description="What confines it: bubblewrap, srt or null.")] = None
    limited_until: Annotated[str | None, Meta(description="When its spent quota comes back.")] = None


class AgentList(Struct):
    """The result of `agents.list`."""

    agents: list[AgentInfo]
    default: str | None
    warnings: list[str]


class CheckParams(Params, frozen=True):
    """The parameters of `agents.check`."""

    live: Annotated[bool, Meta(description="Also spend one small model call per agent.")] = False


class AgentHealth(AgentInfo):
    """An agent and its problem, if any. No model is asked, so a `login` that is "found" may still have expired."""

    login: Login | None = None
    flags_accepted: bool | None = None
    problem: str | None = None
    cure: str | None = None
    login_method: Annotated[str | None, Meta(description="Which log-in or key it will use.")] = None
    warning: str | None = None


class SandboxHealth(Struct):
    """The sandbox that works on this machine, or else what is wrong and the cure."""

    setting: str
    backend: str | None
    problem: str | None = None
    cure: str | None = None
    weaknesses: Annotated[list[str], Meta(description="What the back end cannot give on this machine.")] = []


class HealthReport(Struct):
    """The result of `agents.check`."""

    agents: list[AgentHealth]
    warnings: list[str]
    sandbox: SandboxHealth | None = None


class Attachment(Params, frozen=True):
    """Something to send along that is not in a file. It has either `text` or `base64`, which may be an image."""

    name: Annotated[str, Meta(min_length=1, max_length=1000)]
    text: str | None = None
    base64: str | None = None


Files = Annotated[list[Word], Meta(description="Files, images, folders or globs, from `cwd`.", extra=_BY_HAND)]
Attachments = Annotated[list[Attachment], Meta(extra=_BY_HAND)]
ConversationName = Annotated[str, Meta(min_length=1, max_length=200)]
MaxTokens = Annotated[
    Count | None, Meta(description="End the whole run once its agents have used this many tokens.", extra=_USERS_ONLY)
]
MaxSeconds = Annotated[
    Seconds | None, Meta(description="End the whole run after this long, waiting included.", extra=_USERS_ONLY)
]
WaitForQuota = Annotated[bool, Meta(description="If a quota is spent, wait until it comes back.", extra=_USERS_ONLY)]
Bound = Literal["max_tokens", "max_seconds"]
StoppedBy = Annotated[Bound | None, Meta(description="The bound that ended the run early, if one did.")]


class RunOptions(Params, frozen=True, kw_only=True):
    """How an agent is run, whether it is asked alone or in a panel.

    A field added here becomes a parameter of `agents.run`, `jobs.start` and `panels.ask`, a flag of `parley ask`
    and an argument of the MCP tools. An agent's description reads it from `turn.options`. Its `extra` can leave it out
    of the flags or of the tools.
    """

    system_prompt: Annotated[str | None, Meta(description="Instructions in place of the agent's own.")] = None
    timeout: Annotated[Seconds | None, Meta(description="Seconds. Default: 1800.")] = None
    skip_git_repo_check: Annotated[bool, Meta(extra={"flag": False})] = True
    fallback: Fallback = None
    ignore_cooldown: Annotated[bool, Meta(description="Try even if its quota was spent.", extra=_USERS_ONLY)] = False
    effort: Annotated[Effort | None, Meta(description="How hard the model thinks.")] = None
    schema: Annotated[dict[str, Any] | None, Meta(description="A JSON Schema that the answer must fit.")] = None
    files: Files = []
    attachments: Attachments = []
    max_tokens: MaxTokens = None
    max_seconds: MaxSeconds = None
    wait_for_quota: WaitForQuota = False


class RunParams(RunOptions, frozen=True, kw_only=True):
    """The parameters of `agents.run` and `jobs.start`."""

    agent: Annotated[
        str | None, Meta(description="NAME or NAME:MODEL. Default: the conversation's, or the default one.")
    ] = None
    prompt: str
    cwd: Annotated[str | None, Meta(description="An absolute path. Default: an empty folder.")] = None
    model: ModelName | None = None
    access: Access = "read"
    conversation: ConversationName | None = None
    resume: Annotated[bool, Meta(description="False starts the named conversation over.")] = True
    args: Annotated[list[str], Meta(max_length=100, description="Only the agent's `supported_args`.")] = []


class Usage(Struct, frozen=True):
    """What one turn used. `input_tokens` includes `cached_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = None


class Answer(Struct):
    """The result of `agents.run`: the whole answer of a job that has completed."""

    text: str
    agent: str
    model: str | None
    usage: Usage | None
    duration: float
    job_id: str | None = None
    tool_calls: Annotated[int, Meta(description="How many the agent made; `jobs.events` has them.")] = 0
    changed_files: list[str] = []
    warnings: list[str] = []
    data: Annotated[Any, Meta(description="With a `schema`: the answer's value, which fits it.")] = None


class AgentConfig(Struct, frozen=True, omit_defaults=True):
    """A new agent, or overrides of a built-in one."""

    command: Command | None = None
    driver: Literal["file", "acp"] | None = None
    warm: bool = True
    supported_args: list[str] | None = None
    extra_args: list[Word] = []
    env_vars: dict[VariableName, Word] = {}
    timeout: Seconds = 1800
    model: ModelName | None = None
    max_jobs: Count | None = None
    supports_skip_git_check: bool = False
    skip_git_check_position: Literal["before_extra_args", "after_extra_args"] = "before_extra_args"
    sandbox: bool | None = None
    writable: list[Folder] = []
    domains: list[Word] = []
    fallback: list[Word] = []
    keep_warm: bool = False
    base: Word | None = None
    effort: Effort | None = None
    instructions: str | None = None


class AddAgentParams(AgentConfig, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The parameters of `agents.add`."""

    name: Annotated[str, Meta(pattern=r"^\w[\w.-]*$", max_length=64)]
    replace: bool = False


class RemoveAgentParams(Params, frozen=True):
    """The parameters of `agents.remove`."""

    name: str


class WarmParams(Params, frozen=True):
    """The parameters of `agents.keep_warm`."""

    cwd: str | None = None


class KeptWarm(Struct):
    """The agents that are kept running for as long as this session lasts."""

    agents: list[str]


class AgentChange(Struct):
    """The agent that was added or removed."""

    name: str
    command: str
    installed: bool
