"""config.toml. A bad value falls back to its default with a warning; a file that cannot be parsed is an error."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from parley_protocol.agents import ModelName, Seconds
from parley_protocol.documents import read_toml
from parley_protocol.envelope import Params
from parley_protocol.errors import did_you_mean
from parley_protocol.handshake import Access

Count = Annotated[int, Meta(ge=1)]
Command = Annotated[str, Meta(pattern=r"^[^\x00]+$")]
Word = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
VariableName = Annotated[str, Meta(pattern=r"^[^\x00=]+$")]

_EXTRA_TOOLS = ("add_agent", "execute_code", "registry")
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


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


def read_config(data: bytes, source: str) -> tuple[Config, list[str]]:
    """The config, and a warning for each thing in it that was passed over."""
    table = read_toml(data, source)
    warnings: list[str] = []

    def section(parent: dict[str, Any], key: str, label: str) -> dict[str, Any]:
        value = parent.pop(key, {})
        if isinstance(value, dict):
            return value
        warnings.append(f"{source}: `{label}` must be a table, written [{label}], and is ignored.")
        return {}

    gemini = GeminiConfig(
        **read_values(GeminiConfig, section(table, "gemini", "gemini"), f"{source} [gemini]", warnings)
    )
    agent_tables, agents = section(table, "agents", "agents"), {}
    for name in list(agent_tables):
        values = section(agent_tables, name, f"agents.{name}")
        agents[name.lower()] = AgentConfig(**read_values(AgentConfig, values, f"{source} [agents.{name}]", warnings))
    config = Config(**read_values(Config, table, source, warnings), agents=agents, gemini=gemini)
    for name in set(config.extra_tools).difference(_EXTRA_TOOLS):
        warnings.append(f"{source}: `extra_tools` has no tool {name[:100]!r}.{did_you_mean(name, _EXTRA_TOOLS)}")
    return config, warnings


def read_values(kind: type[Struct], table: Mapping[str, Any], source: str, warnings: list[str]) -> dict[str, Any]:
    """The entries of `table` that are good values for fields of `kind`. Each of the others adds a warning."""
    types = {field.name: field.type for field in msgspec.structs.fields(kind)}
    values = {}
    for key, value in table.items():
        if key not in types:
            warnings.append(f"{source}: unknown key {key[:100]!r} is ignored.{did_you_mean(key, types)}")
            continue
        try:
            values[key] = msgspec.convert(_as_meant(value, types[key]), types[key], strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            warnings.append(f"{source}: the value of `{key}` is ignored: {str(error)[:200]}.")
    return values


def _as_meant(value: Any, kind: Any) -> Any:
    if kind is bool and isinstance(value, str):
        return _WORDS.get(value.strip().lower(), value)
    if kind == dict[VariableName, Word] and isinstance(value, dict):  # PORT = 8080, DEBUG = true
        return {name: str(v).lower() if isinstance(v, (int, float)) else v for name, v in value.items()}
    return value
