"""What config.toml may hold. `config_reading` reads it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from parley_protocol.agents import ModelName, Seconds
from parley_protocol.envelope import Params
from parley_protocol.handshake import Access

Count = Annotated[int, Meta(ge=1)]
Command = Annotated[str, Meta(pattern=r"^[^\x00]+$")]
Word = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
VariableName = Annotated[str, Meta(pattern=r"^[^\x00=]+$")]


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


START_KEYS = ("command", "driver", "extra_args", "env_vars")
"""Without one of these an agent would start another way: without its read-only flag, say, or at another endpoint."""


class AddAgentParams(AgentConfig, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The parameters of `agents.add`."""

    name: Annotated[str, Meta(pattern=r"^\w[\w.-]*$", max_length=64)]
    replace: bool = False


class RemoveAgentParams(Params, frozen=True):
    name: str


class AgentChange(Struct):
    name: str
    command: str
    installed: bool


class GeminiConfig(Struct, frozen=True):
    """The `[gemini]` table, and the keys of a project's gemini-config.json."""

    enabled: bool = True
    auto_consult: bool = True
    cli_command: Command = "gemini"
    timeout: Seconds = 300
    rate_limit_delay: Annotated[float, Meta(ge=0, le=3600)] = 2.0
    max_context_length: Annotated[int, Meta(ge=0)] = 100_000
    log_consultations: bool = True
    sandbox_mode: bool = False
    debug_mode: bool = False
    model: ModelName | None = None


GEMINI_VARIABLES = {
    "GEMINI_ENABLED": "enabled",
    "GEMINI_AUTO_CONSULT": "auto_consult",
    "GEMINI_CLI_COMMAND": "cli_command",
    "GEMINI_TIMEOUT": "timeout",
    "GEMINI_RATE_LIMIT": "rate_limit_delay",
    "GEMINI_MODEL": "model",
    "GEMINI_MAX_CONTEXT": "max_context_length",
}


class Config(Struct, frozen=True):
    default_agent: str | None = None
    max_access: Access = "read"
    allowed_roots: list[Annotated[str, Meta(pattern="^[/~]")]] = []
    extra_tools: list[str] = []
    python: Command | None = None
    max_jobs: Count = 8
    max_warm: Annotated[int, Meta(ge=0)] = 4
    warm_sessions: Count = 50
    warm_memory_mb: Count = 1024
    warm_idle_minutes: Annotated[float, Meta(gt=0)] = 10
    auto_consults_per_hour: Annotated[int, Meta(ge=0)] = 6
    cooldown_seconds: Annotated[float, Meta(ge=0, le=3600)] = 30
    idle_minutes: Annotated[float, Meta(gt=0, le=1e6)] = 30
    keep_days: Annotated[float, Meta(gt=0)] = 30
    max_store_mb: Count = 1024
    store_prompts: bool = True
    agents: dict[str, AgentConfig] = {}
    gemini: GeminiConfig = GeminiConfig()
