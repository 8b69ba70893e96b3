"""Messages of the `agents` capability."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from parley_protocol.envelope import Params
from parley_protocol.handshake import Access

Login = Literal["found", "missing", "unknown"]
Seconds = Annotated[float, Meta(gt=0, le=7 * 24 * 3600)]
# A model's name does travel in argv, so it may not look like a flag.
ModelName = Annotated[str, Meta(pattern=r"^[^\s\x00-][^\x00\n]*$", max_length=1024)]


class ListParams(Params, frozen=True):
    check_auth: Annotated[bool, Meta(description="Spend one small model call per agent to test its log-in.")] = False


class AgentInfo(Struct):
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


class AgentList(Struct):
    agents: list[AgentInfo]
    default: str | None
    warnings: list[str]


class CheckParams(Params, frozen=True):
    live: Annotated[bool, Meta(description="Also spend one small model call per agent.")] = False


class AgentHealth(AgentInfo):
    """`login` is what shows without asking a model, so a log-in that is "found" may still have expired."""

    login: Login | None = None
    flags_accepted: bool | None = None
    problem: str | None = None
    cure: str | None = None


class HealthReport(Struct):
    agents: list[AgentHealth]
    warnings: list[str]


class RunParams(Params, frozen=True, kw_only=True):
    agent: Annotated[str | None, Meta(description="Default: `default_agent`, or the first one installed.")] = None
    prompt: str
    cwd: Annotated[str | None, Meta(description="An absolute path. Default: an empty folder.")] = None
    model: ModelName | None = None
    system_prompt: str | None = None
    timeout: Seconds | None = None
    access: Access = "read"
    skip_git_repo_check: bool = True
    conversation: Annotated[str, Meta(min_length=1, max_length=200)] | None = None
    resume: Annotated[bool, Meta(description="False starts the named conversation over.")] = True
    args: Annotated[list[str], Meta(max_length=100, description="Only the agent's `supported_args`.")] = []


class Usage(Struct, frozen=True):
    """What one turn used. `input_tokens` includes `cached_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = None


class Answer(Struct):
    text: str
    agent: str
    model: str | None
    usage: Usage | None
    duration: float
    job_id: str | None = None
