"""Checks a request to run an agent, so that whatever can be refused is refused before it is accepted."""

from pathlib import Path
from typing import Protocol

from msgspec import Struct

from parley_daemon.agents.base import Agent, Turn
from parley_daemon.agents.prompts import with_instructions
from parley_daemon.caller import Caller
from parley_protocol.agents import RunParams
from parley_protocol.errors import Code, ParleyError
from parley_protocol.home import Home
from parley_protocol.limits import LIMITS


class Gate(Protocol):
    """Something besides a free slot that a job must wait for. The wait does not count toward its time-out."""

    async def opening(self) -> None: ...

    def pass_through(self) -> bool:
        """False when another job got there first."""


class Plan(Struct, frozen=True):
    """`summary` is what lists show, where the start of the prompt would say little."""

    caller: Caller
    agent: Agent
    turn: Turn
    timeout: float
    conversation: str | None = None
    resume: bool = True
    kind: str = "agent"
    summary: str = ""
    context_truncated: bool = False
    parent: str | None = None
    gate: Gate | None = None


def check_request(caller: Caller, request: RunParams, home: Home) -> Path:
    """What holds for any agent. Returns the folder to work in."""
    if not request.prompt or request.prompt.isspace():
        raise ParleyError.invalid_params("the prompt is empty.")
    if caller.depth >= LIMITS.agent_depth:
        message = f"Agents may call agents only {LIMITS.agent_depth} levels deep."
        raise ParleyError.failure(Code.FORBIDDEN, message, "Answer without asking another agent.", limit="agent_depth")
    caller.check_access(request.access)
    if request.cwd is None and request.access == "write":
        raise ParleyError.invalid_params("write access needs a `cwd`.")
    return home.empty.resolve() if request.cwd is None else caller.folder(request.cwd)


def make_plan(caller: Caller, agent: Agent, request: RunParams, home: Home) -> Plan:
    cwd = check_request(caller, request, home)
    agent.check_config()
    agent.check_prompt(with_instructions(request.prompt, request.system_prompt))
    turn = Turn(
        prompt=request.prompt,
        cwd=cwd,
        env=agent.environment(caller.env, caller.depth + 1, cwd),
        access=request.access,
        model=request.model or agent.config.model,
        system_prompt=request.system_prompt,
        skip_git_repo_check=request.skip_git_repo_check,
    )
    turn = agent.with_args(turn, request.args)
    agent.executable(turn.env)
    return Plan(caller, agent, turn, request.timeout or agent.config.timeout, request.conversation, request.resume)
