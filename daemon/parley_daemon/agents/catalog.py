"""The agents that a config gives: the built-in ones with their overrides, and the user's own."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Self

import msgspec
from msgspec.structs import asdict, replace

from parley_common.config import START_KEYS, Config
from parley_daemon.agents.base import Agent
from parley_daemon.agents.clis.antigravity import Antigravity
from parley_daemon.agents.clis.claude.agent import Claude
from parley_daemon.agents.clis.codex.agent import Codex
from parley_daemon.agents.clis.copilot import Copilot
from parley_daemon.agents.clis.custom import CustomAcp, CustomCommand
from parley_daemon.agents.clis.demo import Demo
from parley_daemon.agents.clis.gemini.agent import Gemini
from parley_daemon.agents.clis.local import Local
from parley_daemon.agents.clis.opencode import Opencode
from parley_daemon.agents.clis.qwen.agent import Qwen
from parley_daemon.agents.launch.preparation import agent_environment
from parley_daemon.config.settings import SettingsFile
from parley_protocol.agents import AgentConfig, ModelName
from parley_protocol.codec import repair
from parley_protocol.errors import Code, ParleyError, did_you_mean

BUILT_IN: dict[str, type[Agent]] = {
    "claude": Claude,
    "gemini": Gemini,
    "codex": Codex,
    "qwen": Qwen,
    "antigravity": Antigravity,
    "local": Local,
    "opencode": Opencode,
    "copilot": Copilot,
    "demo": Demo,
}
ONCE_CUSTOM = ("opencode", "copilot", "demo")
"""Users may have added these themselves. A table that says how to start one is still an agent of their own, and so is
any table for `demo`."""
_ALIASES = {"agy": "antigravity"}


class Catalog:
    """The agents of one version of the config. `broken` has the settings that could not be read, and why."""

    def __init__(self, config: Config, cache: Path, broken: Mapping[str, str] = {}) -> None:
        self._config = config
        self.sends_notes = config.notes
        self._broken = broken
        self._cache = cache
        self._names = list(dict.fromkeys((*BUILT_IN, *config.agents)))

    @classmethod
    def current(cls, settings: SettingsFile) -> Self:
        """Return the catalog of config.toml as it is now. Raises while that cannot be parsed."""
        config, _, broken = settings.read()
        return cls(config, settings.home.cache, broken)

    @classmethod
    def built_in(cls, cache: Path) -> Self:
        return cls(Config(), cache)

    def __iter__(self) -> Iterator[Agent]:
        return map(self.find, self._names)

    def find(self, name: str, command: str | None = None) -> Agent:
        """Return the agent called `name`, which may be NAME:MODEL. `command` is started in place of its own."""
        key, model = self._split(name)
        config = self._config.agents.get(key, AgentConfig())
        config = replace(config, command=command or config.command, model=model or config.model)
        agent = self._build_from_base(key, config) if config.base else self._build(key, key, config)
        agent.label = f"{key}:{model}" if model else key
        return agent

    def label_of(self, name: str) -> str:
        """Return the standard spelling of a name, even of one that no agent has."""
        try:
            return self.find(name).label
        except ParleyError:
            return repair(name).strip().lower()[:100].strip()

    def check_names(self, names: Iterable[str] | None) -> None:
        for name in names or ():
            self.find(name)

    def for_consultations(self, cli_command: str) -> tuple[str, str | None]:
        """Return the arguments of `find` for the `cli_command` setting.

        That is an agent's name, or else the name or path of a Gemini CLI or of `agy`.
        """
        if cli_command.lower() in (*self._names, *_ALIASES):
            return cli_command, None
        return _ALIASES.get(Path(cli_command).name, "gemini"), cli_command

    def installed(self, env: Mapping[str, str]) -> list[Agent]:
        return [agent for agent in self if not agent.is_scripted and agent.locate(agent_environment(agent, env, 0))]

    def default(self, env: Mapping[str, str]) -> Agent:
        """Return the configured default agent, or else the first that is installed and may be used unasked."""
        if self._config.default_agent:
            return self.find(self._config.default_agent)
        installed = self.installed(env)
        unasked = [agent for agent in installed if not agent.only_when_named]
        if candidates := unasked or [agent for agent in installed if agent.is_last_resort]:
            return candidates[0]
        cure = f"Gemini CLI is one. {Gemini.install_hint} To try Parley with no account, add `-a demo`."
        if named_only := [agent.name for agent in installed]:
            message = f"No AI CLI is installed but {' and '.join(named_only)}, which Parley uses only when it is named."
            raise ParleyError.failure(Code.CLI_NOT_FOUND, message, f"Add `-a {named_only[0]}`, or set `default_agent`.")
        raise ParleyError.failure(Code.CLI_NOT_FOUND, "No AI CLI is installed.", cure)

    def _split(self, name: str) -> tuple[str, str | None]:
        """Split NAME:MODEL into the agent's key and the model. Raises if there is no such agent."""
        key = name.strip().lower()
        model = None
        if key not in self._names and ":" in key:
            key, _, model = name.strip().partition(":")
            key = key.lower()
            try:
                msgspec.convert(model, ModelName)
            except (msgspec.ValidationError, UnicodeError):
                raise ParleyError.invalid_params(f"{name[:100]!r} has no model's name after its colon.") from None
        key = key if key in self._names else _ALIASES.get(key, key)
        if key not in self._names:
            message = f"There is no agent named {name[:100]!r}.{did_you_mean(key, self._names)}"
            cure = f"Choose one of {', '.join(self._names)}, or add it to config.toml."
            raise ParleyError.failure(Code.CLI_NOT_FOUND, message, cure)
        return key, model

    def _build(self, name: str, base: str, config: AgentConfig) -> Agent:
        """Build the agent called `name` from the description of `base`."""
        own = self._config.agents.get(base)
        is_users_own = base in ONCE_CUSTOM and own is not None and (base == "demo" or _is_whole_agent(own))
        kind = CustomCommand if is_users_own else BUILT_IN.get(base, CustomCommand)
        agent = kind(name, config, self._cache, self._config_error(name) or self._config_error(base))
        if config.driver == "acp" and agent.acp is None:
            return CustomAcp(name, config, self._cache, agent.config_error)
        return agent

    def _build_from_base(self, name: str, own: AgentConfig) -> Agent:
        """Build an agent that has a `base`: that agent under another name, with its own settings on top."""
        base = str(own.base).strip().lower()
        inherited = self._config.agents.get(base, AgentConfig())
        if base not in self._names or inherited.base or (name in BUILT_IN and name not in ONCE_CUSTOM):
            bases = [each for each in self._names if not self._config.agents.get(each, AgentConfig()).base]
            problem = f"[agents.{name}] cannot have the `base` {own.base!r}.{did_you_mean(base, bases)}"
            return CustomCommand(
                name, own, self._cache, f"{problem} Only a new name can have one, and no base has one itself."
            )
        given = {key: value for key, value in asdict(own).items() if value != getattr(AgentConfig(), key)}
        config = replace(inherited, **given | {"env_vars": inherited.env_vars | own.env_vars})
        config = replace(config, command=config.command or self._build(base, base, inherited).command)
        agent = self._build(name, base, config)
        agent.base = base
        agent.only_when_named = True
        return agent

    def _config_error(self, name: str) -> str | None:
        paths = ("agents", f"agents.{name}", *(f"agents.{name}.{key}" for key in START_KEYS))
        return next((self._broken[path] for path in paths if path in self._broken), None)


def _is_whole_agent(config: AgentConfig) -> bool:
    return bool(config.command or config.driver or config.extra_args)
