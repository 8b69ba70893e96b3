"""Adds agents to config.toml and removes them, keeping the rest of the file as the user wrote it."""

import os
import tempfile
from collections.abc import Callable, MutableMapping
from typing import Any

import msgspec

from parley_daemon.agents.catalog import BUILT_IN
from parley_daemon.caller import Caller
from parley_daemon.settings import SettingsFile
from parley_protocol.codec import repair
from parley_protocol.config import AddAgentParams, AgentChange, AgentConfig, RemoveAgentParams
from parley_protocol.documents import read_text, read_toml, unreadable
from parley_protocol.errors import Code, ParleyError, did_you_mean
from parley_protocol.home import Home


class AgentEditor:
    def __init__(self, home: Home, settings: SettingsFile) -> None:
        self._home = home
        self._settings = settings

    def add(self, caller: Caller, request: AddAgentParams) -> AgentChange:
        self._check(caller)
        name = request.name.lower()
        fields = msgspec.to_builtins(msgspec.convert(request, AgentConfig, from_attributes=True))
        existing = self._settings.read().config.agents.get(name)
        if existing is None or msgspec.to_builtins(existing) != fields:
            if (existing or name in BUILT_IN) and not request.replace:
                message = f"There is an agent named {name!r} already."
                raise ParleyError.failure(Code.FORBIDDEN, message, "Choose another name, or replace it (--replace).")
            self._edit(name, lambda agents: agents.update({name: fields}))
        agent = self._settings.catalog().find(name)
        return AgentChange(name, agent.command, agent.locate({**caller.env, **agent.config.env_vars}) is not None)

    def remove(self, caller: Caller, request: RemoveAgentParams) -> AgentChange:
        self._check(caller)
        name, configured = request.name.lower(), self._settings.read().config.agents
        if name not in configured:
            problem = "is built in" if name in BUILT_IN else "is not in config.toml"
            raise ParleyError.invalid_params(f"the agent {name[:100]!r} {problem}.{did_you_mean(name, configured)}")
        agent = self._settings.catalog().find(name)
        self._edit(name, lambda _agents: None)
        return AgentChange(name, agent.command, agent.locate(caller.env) is not None)

    def _check(self, caller: Caller) -> None:
        """An agent is any program at all, so this would undo whatever limits a session has."""
        limited = caller.roots is not None or caller.max_access == "read"
        if limited and "add_agent" not in self._settings.read().config.extra_tools:
            cure = 'The user can run `parley agents add`, or put "add_agent" in `extra_tools`.'
            raise ParleyError.failure(Code.FORBIDDEN, "This session may not change the agents.", cure)

    def _edit(self, name: str, after_removal: Callable[[MutableMapping[str, Any]], None]) -> None:
        import tomlkit

        path = self._home.config.resolve()  # it may be a link into the user's dotfiles
        data = path.read_bytes() if path.exists() else b""
        document = tomlkit.parse(read_text(data, str(path)))
        agents = document.setdefault("agents", tomlkit.table(is_super_table=True))
        if not isinstance(agents, MutableMapping):
            raise unreadable(str(path), "`agents` is not a table")
        for spelling in [key for key in agents if key.lower() == name]:
            del agents[spelling]
        after_removal(agents)
        edited = repair(tomlkit.dumps(document)).replace("\n", "\r\n" if b"\r" in data else "\n").encode()
        read_toml(edited, f"{path}, as it would be after the edit")
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".config-")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(edited)
            os.replace(draft, path)  # noqa: PTH105
        except OSError:
            os.unlink(draft)  # noqa: PTH108
            raise
