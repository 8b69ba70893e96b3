"""A request to run an agent, and how it is resolved into an agent and a turn.

It is resolved twice: on arrival, so that whatever can be refused is refused before there is a job, and again when an
attempt starts, since the program or the folder may have changed while the job was waiting.
"""

from pathlib import Path
from typing import Any, NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.agents.attached import Attached
from parley_daemon.agents.base import Agent
from parley_daemon.agents.launch.preparation import agent_environment
from parley_daemon.agents.launch.prompts import with_instructions
from parley_daemon.agents.launch.validation import check_config, check_prompt, check_turn, with_args
from parley_daemon.agents.turn import Turn
from parley_daemon.config.caller import Caller
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.running.fallback import Roster
from parley_daemon.system.sandbox.view import WorkspaceView
from parley_protocol.agents import RunOptions, RunParams
from parley_protocol.delegation import DelegateParams
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS
from parley_protocol.panels import MeetParams
from parley_protocol.reviews import ReviewParams


class Question(Struct, frozen=True, kw_only=True):
    """What an agent is asked. This part of a request is stored, so that its job can be resumed."""

    params: RunParams
    kind: str = "agent"
    summary: str = ""
    """What lists show, where the start of the prompt would say little."""
    context_truncated: bool = False
    command: str | None = None
    """A program to start in place of the agent's own."""
    container: bool = False
    debug: bool = False
    start_interval: float | None = None
    """Seconds to keep from the start of the last job that had such an interval."""
    with_notes: bool = True
    attached: tuple[Attached, ...] = ()
    warnings: tuple[str, ...] = ()

    def asked_in(self, context: JobContext) -> "JobRequest":
        return JobRequest(context=context, **_fields_of(Question, self))


class JobRequest(Question, frozen=True, kw_only=True):
    """A question with what it is run under: its caller, the settings, and its place in a job made of jobs."""

    context: JobContext
    parent: str | None = None
    step: str | None = None
    """The name of the parent's step that the job does."""
    roster: Roster | None = None
    """The agents that the parent has already, and that so cannot be a fallback."""
    workspace: WorkspaceView | None = None
    """A private copy to work in, in place of the checkout."""
    is_delegate: bool = False
    """Whether the agent gets edit tools and a confined shell, in its `workspace`."""
    must_not_write: bool = False
    """Whether an agent that Parley cannot keep from writing gets an empty folder, in place of the checkout."""

    @property
    def caller(self) -> Caller:
        return self.context.caller

    @property
    def question(self) -> Question:
        return Question(**_fields_of(Question, self))

    def with_params(self, **changes: Any) -> Self:
        return replace(self, params=replace(self.params, **changes))


class Resolved(NamedTuple):
    """Who answers a request, and the turn that they are given."""

    agent: Agent
    turn: Turn


def handed_to(agent: str, request: JobRequest) -> JobRequest:
    """Return the same request for a fallback, without what was meant for the first agent alone."""
    params = replace(request.params, agent=agent, model=None, args=[])
    return replace(request, params=params, command=None, container=False, debug=False)


def options_of(params: RunOptions) -> dict[str, Any]:
    """Return just the run options among a method's parameters."""
    return _fields_of(RunOptions, params)


def bounds_of(params: DelegateParams | ReviewParams | MeetParams) -> dict[str, Any]:
    """Return the parameters for work that nobody watches, as the fields of `RunParams`."""
    return {name: getattr(params, name) for name in ("max_tokens", "max_seconds", "wait_for_quota")}


def _fields_of(base: type[Struct], value: Struct) -> dict[str, Any]:
    return {name: getattr(value, name) for name in base.__struct_fields__}


def working_folder(context: JobContext, params: RunParams) -> Path:
    """Checks what holds for any agent, and returns the folder to work in."""
    caller = context.caller
    if not params.prompt or params.prompt.isspace():
        raise ParleyError.invalid_params("the prompt is empty.")
    if caller.depth >= LIMITS.agent_depth:
        message = f"Agents may call agents only {LIMITS.agent_depth} levels deep."
        raise ParleyError.failure(Code.FORBIDDEN, message, "Answer without asking another agent.", limit="agent_depth")
    caller.check_access(params.access)
    if params.cwd is None and params.access == "write":
        raise ParleyError.invalid_params("write access needs a `cwd`.")
    return context.home.real_empty if params.cwd is None else caller.folder(params.cwd)


def resolve(request: JobRequest) -> Resolved:
    """Find the request's agent and build its turn, or raise if it cannot be run."""
    catalog = request.context.catalog
    caller = request.caller
    params = request.params
    agent = catalog.default(caller.env) if params.agent is None else catalog.find(params.agent, request.command)
    cwd = working_folder(request.context, params)
    check_config(agent)
    pasted = [each.pasted() for each in request.attached if not (each.image_type or agent.reads_files)]
    prompt = "\n\n".join((params.prompt, *pasted))
    check_prompt(agent, with_instructions(prompt, params.system_prompt))
    if request.container and not agent.has_container:
        message = f"`sandbox_mode` is gemini's own sandbox, which {agent.name} does not have."
        raise ParleyError.failure(Code.CONFIGURATION, message, "Turn it off, or change `cli_command`.")
    turn = Turn(
        prompt=prompt,
        attached=[each for each in request.attached if each.image_type or agent.reads_files],
        cwd=cwd,
        env=agent_environment(agent, caller.env, caller.depth + 1, cwd),
        access="write" if request.is_delegate else params.access,
        model=params.model or agent.config.model,
        options=replace(
            params, timeout=params.timeout or agent.config.timeout, effort=params.effort or agent.config.effort
        ),
        container=request.container,
        debug=request.debug,
        with_notes=request.with_notes and catalog.sends_notes,
        shell=request.is_delegate,
        workspace=request.workspace,
    )
    turn = with_args(agent, turn, params.args)
    agent.executable(turn.env)
    check_turn(agent, turn)
    return Resolved(agent, turn)
