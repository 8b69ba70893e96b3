"""Builds the parts of a turn that depend on its agent: the environment, and the whole prompt."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from parley_common.home import Home
from parley_daemon.agents.base import Agent
from parley_daemon.agents.launch.notes import Notes
from parley_daemon.agents.launch.schema_support import request_for
from parley_daemon.agents.turn import Turn
from parley_daemon.config.caller import Caller
from parley_daemon.system.environment import child_environment
from parley_daemon.system.programs import path_with


def agent_environment(agent: Agent, callers: Mapping[str, str], depth: int, cwd: Path | None = None) -> dict[str, str]:
    """Return the environment that the agent starts with: the caller's, its own `env_vars`, and its program on PATH."""
    env = child_environment(callers, agent.config.env_vars, depth, cwd)
    return env | {"PATH": path_with(agent.command, env)}


def empty_turn(agent: Agent, caller: Caller, home: Home) -> Turn:
    """Return a turn with no prompt, for finding out how the agent would run that caller's questions."""
    env = agent_environment(agent, caller.env, caller.depth + 1)
    return Turn(prompt="", cwd=home.real_empty, env=env, model=agent.config.model)


def with_whole_prompt(agent: Agent, turn: Turn, folder: Path | None = None) -> Turn:
    """Return the turn with the notes, instructions, attached files' paths and schema added to its prompt.

    It reads the disk. `folder` is the private one of a one-shot run.
    """
    notes = Notes(turn)
    if turn.with_notes and not turn.resume:
        agent.add_notes(notes, turn)
    parts = [notes.text(), agent.config.instructions, turn.prompt]
    for path, each in turn.attached_files(folder).items() if folder else ():
        if not each.image_type:
            parts.append(f"{each.name} ({len(each.data):,} bytes) is attached as {path}. Search it, or read parts.")
    if turn.options.schema is not None and not agent.takes_schema(turn):
        parts.append(request_for(turn.options.schema))
    return replace(turn, prompt="\n\n".join(filter(None, parts)))
