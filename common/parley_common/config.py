"""What config.toml may hold. `config_reading` reads it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from parley_protocol.agents import AgentConfig, Command, Count, Folder
from parley_protocol.gemini import GeminiConfig
from parley_protocol.handshake import Access

START_KEYS = ("base", "command", "driver", "extra_args", "env_vars", "sandbox")
"""Without one of these an agent would start another way: without its read-only flag, say, or at another endpoint."""


GEMINI_VARIABLES = {
    "GEMINI_ENABLED": "enabled",
    "GEMINI_AUTO_CONSULT": "auto_consult",
    "GEMINI_CLI_COMMAND": "cli_command",
    "GEMINI_TIMEOUT": "timeout",
    "GEMINI_RATE_LIMIT": "rate_limit_delay",
    "GEMINI_MODEL": "model",
    "GEMINI_MAX_CONTEXT": "max_context_length",
}

# A relative path, in which `**` stands alone between slashes.
_PATTERN_OF_FILES = r"^(?![/~]|.*[^/]\*\*|.*\*\*([^/]|$))[^\x00]*[^/\x00]$"


class CommandsConfig(Struct, frozen=True):
    """The `[commands]` table: what a check, or an agent's shell, may do beyond its workspace."""

    network: bool = False
    domains: list[str] = []
    writable: list[Folder] = []
    env: list[str] = []
    ports: list[Annotated[int, Meta(ge=1024, le=65_535)]] = []
    setup: Command | None = None


class ProjectConfig(CommandsConfig, frozen=True):
    """A `[projects."PATH"]` table. Once it has been read, a key that it leaves out has the rest of the file's value."""

    check: Command | None = None
    agents: list[str] = []
    workspace_include: list[str] = []
    reports: list[Annotated[str, Meta(pattern=_PATTERN_OF_FILES)]] = []


class Config(Struct, frozen=True):
    """All of config.toml. docs/configuration.md describes each key."""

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
    retry_patience: Annotated[float, Meta(ge=0, le=86_400)] = 120
    auto_consults_per_hour: Annotated[int, Meta(ge=0)] = 6
    eager_auto_consult: bool = False
    verify_hook_seconds: Annotated[float, Meta(gt=0, le=540)] = 120
    cooldown_seconds: Annotated[float, Meta(ge=0, le=3600)] = 30
    idle_minutes: Annotated[float, Meta(gt=0, le=1e6)] = 30
    keep_days: Annotated[float, Meta(gt=0)] = 30
    max_store_mb: Count = 1024
    store_prompts: bool = True
    notes: bool = True
    sandbox: Literal["auto", "required", "off"] = "auto"
    workspace_include: list[str] = []
    agents: dict[str, AgentConfig] = {}
    gemini: GeminiConfig = GeminiConfig()
    commands: CommandsConfig = CommandsConfig()
    projects: dict[str, ProjectConfig] = {}
