"""One job's view of a shared process: its session's updates go into its reply, and its access answers for it."""

import asyncio
import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from parley_daemon.agents.acp.messages import Ending, PermissionRequest, Tokens, Update
from parley_daemon.agents.base import AcpAgent, Turn
from parley_daemon.agents.reply import Reply
from parley_protocol.agents import Usage
from parley_protocol.errors import Code, ParleyError

_READING = ("read", "search", "think")
_EDITING = ("edit", "delete", "move")
_RETRY = re.compile(r"\[Retry \d+/\d+\]")  # gemini reports a failed attempt as a thought


class Listener:
    def __init__(self, agent: AcpAgent, turn: Turn, reply: Reply) -> None:
        self.gave_up: asyncio.Future[ParleyError] = asyncio.get_running_loop().create_future()
        self.has_heard_back = False
        self._agent = agent
        self._turn = turn
        self._reply = reply
        self._tool_calls: dict[str, tuple[str | None, list[str]]] = {}
        self._refused: str | None = None

    def on_update(self, update: Update) -> None:
        with self._minding_faults():
            self.has_heard_back |= update.session_update.startswith(("agent_", "tool_call"))
            match update.session_update:
                case "agent_message_chunk":
                    self._reply.write(update.text)
                case "agent_thought_chunk" if _RETRY.match(update.text):
                    self._reply.retrying(self._agent.fault(update.text))
                case "agent_thought_chunk" | "plan":
                    self._reply.working("thinking")
                case "tool_call":
                    self._remember(update)
                    self._reply.begin_message()
                    self._reply.working(f"using {update.title or update.kind or 'a tool'}")
                case "tool_call_update":
                    self._remember(update)
            if update.extras and update.extras.usage:
                self._count(update.extras.usage, self._reply.usage or Usage())

    def on_log_line(self, line: str) -> None:
        with self._minding_faults():
            self._agent.read_log_line(line, self._reply)

    def choose(self, request: PermissionRequest) -> str | None:
        """Never an "always" option, which the agent would keep for later jobs or write into the user's settings."""
        kind, paths = self._remember(request.tool_call)
        may_edit = kind in _EDITING and self._turn.access == "write" and bool(paths)
        allowed = (kind in _READING or may_edit) and all(map(self._is_inside, paths)) and not self.gave_up.done()
        if not allowed:
            self._refused = request.tool_call.title or kind or "a tool"
        wanted = "allow_once" if allowed else "reject_once"
        return next((option.option_id for option in request.options if option.kind == wanted), None)

    def judge(self, ending: Ending) -> None:
        """Raise unless the turn gave a whole answer."""
        reply, fault = self._reply, self._agent.fault
        if ending.usage:
            self._count(ending.usage, Usage())
        with contextlib.suppress(LookupError, TypeError):
            reply.model = str(ending.extras.quota["model_usage"][-1]["model"]) if ending.extras else reply.model
        if ending.stop_reason == "max_tokens" and not reply.length:
            raise fault("could not fit the prompt into its context window.", Code.TOO_LARGE)
        if ending.stop_reason != "end_turn":
            code = Code.TRUNCATED if ending.stop_reason.startswith("max_") else Code.EXECUTION
            raise fault(f"stopped before the end of its answer ({ending.stop_reason}).", code)
        if self._refused and not reply.has_answer:
            message = f"stopped when {self._refused[:200]!r} was refused, being beyond {self._turn.access} access."
            raise fault(message, Code.FORBIDDEN)
        if not reply.has_answer:
            raise fault("ended without an answer.", Code.EMPTY_RESPONSE)

    def give_up(self, error: ParleyError) -> None:
        if not self.gave_up.done():
            self.gave_up.set_result(error)

    @contextlib.contextmanager
    def _minding_faults(self) -> Iterator[None]:
        """What goes wrong here is this job's error, and must not reach the process that others share."""
        try:
            yield
        except ParleyError as error:
            self.give_up(error)

    def _remember(self, call: Update) -> tuple[str | None, list[str]]:
        """A later message about a tool call need only give what has changed."""
        kind, paths = self._tool_calls.get(call.tool_call_id, (None, []))
        known = self._tool_calls[call.tool_call_id] = call.kind or kind, call.paths or paths
        return known

    def _is_inside(self, path: str) -> bool:
        try:
            return Path(os.path.realpath(self._turn.cwd / path)).is_relative_to(self._turn.cwd)
        except (OSError, ValueError):
            return False

    def _count(self, tokens: Tokens, so_far: Usage) -> None:
        self._reply.usage = Usage(
            so_far.input_tokens + tokens.input_tokens,
            so_far.output_tokens + tokens.output_tokens,
            so_far.cached_tokens + (tokens.cached_read_tokens or 0),
        )
