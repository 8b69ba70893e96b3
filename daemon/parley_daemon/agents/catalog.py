"""The agents that a config gives: the built-in ones with their overrides, and the user's own."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from parley_daemon.agents.antigravity import Antigravity
from parley_daemon.agents.base import AcpAgent, Agent
from parley_daemon.agents.claude import Claude
from parley_daemon.agents.codex import Codex
from parley_daemon.agents.custom import CustomAcp, CustomCommand
from parley_daemon.agents.gemini import Gemini
from parley_daemon.agents.local import Local
from parley_daemon.agents.qwen import Qwen
from parley_protocol.config import START_KEYS, AgentConfig, Config
from parley_protocol.errors import Code, ParleyError, did_you_mean

BUILT_IN: dict[str, type[Agent]] = {
    "claude": Claude,
    "gemini": Gemini,
    "codex": Codex,
    "qwen": Qwen,
    "antigravity": Antigravity,
    "local": Local,
}
_ALIASES = {"agy": "antigravity"}


class Catalog:
    def __init__(self, config: Config, cache: Path, spoilt: Mapping[str, str] = {}) -> None:
        self._config = config
        self._spoilt = spoilt
        self._cache = cache
        self._names = list(dict.fromkeys((*BUILT_IN, *config.agents)))

    def __iter__(self) -> Iterator[Agent]:
        return map(self.find, self._names)

    def find(self, name: str) -> Agent:
        key = name.strip().lower()
        key = key if key in self._names else _ALIASES.get(key, key)
        if key not in self._names:
            message = f"There is no agent named {name[:100]!r}.{did_you_mean(key, self._names)}"
            cure = f"Choose one of {', '.join(self._names)}, or add it to config.toml."
            raise ParleyError.failure(Code.CLI_NOT_FOUND, message, cure)
        config, kind = self._config.agents.get(key, AgentConfig()), BUILT_IN.get(key, CustomCommand)
        if config.driver == "acp" and not issubclass(kind, AcpAgent):
            kind = CustomAcp
        slips = map(self._spoilt.get, ("agents", f"agents.{key}", *(f"agents.{key}.{each}" for each in START_KEYS)))
        return kind(key, config, self._cache, slip=next(filter(None, slips), None))

    def for_consultations(self, cli_command: str) -> Agent:
        """`cli_command` is an agent's name, or else the name or path of a Gemini CLI or of `agy`."""
        if cli_command.lower() in (*self._names, *_ALIASES):
            return self.find(cli_command)
        agent = self.find(_ALIASES.get(Path(cli_command).name, "gemini"))
        return type(agent)(agent.name, replace(agent.config, command=cli_command), self._cache, slip=agent.slip)

    def installed(self, env: Mapping[str, str]) -> list[Agent]:
        return [agent for agent in self if agent.locate(agent.environment(env, 0))]

    def default(self, env: Mapping[str, str]) -> Agent:
        if self._config.default_agent:
            return self.find(self._config.default_agent)
        installed = self.installed(env)
        unasked = [agent for agent in installed if not agent.only_when_named]
        if candidates := unasked or [agent for agent in installed if isinstance(agent, Local)]:
            return candidates[0]
        cure = f"Gemini CLI is one. {Gemini.install_hint} To try Parley with no account: {Local.install_hint}"
        raise ParleyError.failure(Code.CLI_NOT_FOUND, "No AI CLI is installed.", cure)
