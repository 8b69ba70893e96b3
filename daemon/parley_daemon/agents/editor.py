"""Adds agents to config.toml and removes them, keeping the rest of the file as the user wrote it."""

from typing import Any

import msgspec

from parley_common.home import Home
from parley_common.toml_edits import replace_table
from parley_daemon.agents.catalog import BUILT_IN, ONCE_CUSTOM, Catalog
from parley_daemon.agents.launch.preparation import agent_environment
from parley_daemon.config.caller import Caller
from parley_daemon.config.editing import ConfigEdit
from parley_daemon.config.settings import SettingsFile
from parley_protocol.agents import AddAgentParams, AgentChange, AgentConfig, RemoveAgentParams
from parley_protocol.errors import Code, ParleyError, did_you_mean


class AgentEditor:
    """Answers `agents.add` and `agents.remove`."""

    def __init__(self, home: Home, settings: SettingsFile) -> None:
        self._home = home
        self._settings = settings

    def add(self, caller: Caller, request: AddAgentParams) -> AgentChange:
        caller.check_unlimited("add_agent", self._settings.read().config.extra_tools)
        name = request.name.lower()
        fields = msgspec.to_builtins(msgspec.convert(request, AgentConfig, from_attributes=True))
        existing = self._settings.read().config.agents.get(name)
        if existing is None or msgspec.to_builtins(existing) != fields:
            if (existing or (name in BUILT_IN and name not in ONCE_CUSTOM)) and not request.replace:
                message = f"There is an agent named {name!r} already."
                raise ParleyError.failure(
                    Code.FORBIDDEN, message, "Choose another name, or use `parley agents add --replace`."
                )
            self._edit(name, fields)
        return self._describe(caller, name)

    def remove(self, caller: Caller, request: RemoveAgentParams) -> AgentChange:
        caller.check_unlimited("add_agent", self._settings.read().config.extra_tools)
        name = request.name.lower()
        configured = self._settings.read().config.agents
        if name not in configured:
            problem = "is built in" if name in BUILT_IN else "is not in config.toml"
            raise ParleyError.invalid_params(f"the agent {name[:100]!r} {problem}.{did_you_mean(name, configured)}")
        removed = self._describe(caller, name)
        self._edit(name, None)
        return removed

    def _describe(self, caller: Caller, name: str) -> AgentChange:
        agent = Catalog.current(self._settings).find(name)
        return AgentChange(name, agent.command, agent.locate(agent_environment(agent, caller.env, 0)) is not None)

    def _edit(self, name: str, fields: dict[str, Any] | None) -> None:
        """Set an agent's table in config.toml, or remove it if `fields` is None.

        Raises, and writes nothing, unless the edited file would mean exactly what was intended.
        """
        edit = ConfigEdit(self._home, "agents")
        agents = {key: table for key, table in edit.tables.items() if key.lower() != name}
        if fields is not None:
            agents[name] = fields
        text = replace_table(edit.text, "agents", name, fields)
        edit.write(text, agents, "its agents are not all written as [agents.NAME] tables")
