"""Reads how the model's last reply ended from qwen's log of its model calls.

The log is a file for each call, with the prompt in it. It stays in the private folder, and is removed with the turn.
"""

import contextlib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from parley_daemon.agents.output.endings import Ending
from parley_daemon.agents.output.readers import EventError
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.turn import Turn

LOG_FOLDER = "model-calls"


class _Message(Struct):
    role: str = ""
    content: Any = None
    tool_calls: list[Any] | None = None

    @property
    def text(self) -> str:
        parts = self.content if isinstance(self.content, list) else [{"text": self.content}]
        return "".join(part["text"] for part in parts if isinstance(part, dict) and isinstance(part.get("text"), str))


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Exchange(Struct):
    """A request has `messages`, and a response `choices`."""

    messages: list[_Message] = []
    choices: list[_Choice] = []


class _Context(Struct, rename="camel"):
    session_id: str | None = None


class _Call(Struct):
    request: _Exchange
    response: _Exchange | None = None
    context: _Context | None = None
    error: EventError | None = None


def failed_calls(folder: Path, session_id: str, seen: set[Path]) -> list[str]:
    """Return the errors of a session's model calls that are not in `seen`, and add the files read to that.

    qwen's stderr has these too, but does not say whose they are.
    """
    errors = []
    for path in sorted(set((folder / "tmp" / LOG_FOLDER).glob("openai-*.json")) - seen):
        with contextlib.suppress(OSError, msgspec.MsgspecError):
            call = msgspec.json.decode(path.read_bytes(), type=_Call)
            seen.add(path)
            if call.error and call.context and call.context.session_id == session_id:
                errors.append(call.error.message)
    return errors


def last_ending(_turn: Turn, folder: Path, reply: Reply) -> Ending | None:
    """Return how the session's last reply ended, with its whole text if qwen had to ask for it again."""
    calls = _calls_for_last_reply(folder / "tmp" / LOG_FOLDER, reply.session_id)
    if not calls or not (calls[-1].response and calls[-1].response.choices):
        return None
    last = calls[-1].response.choices[0]
    if len(calls) == 1:
        return Ending(last.finish_reason or "stop")
    # After a break qwen either starts the reply over, or sends what it has back and asks the model to go on.
    added = calls[-1].request.messages[len(calls[0].request.messages) :]
    kept = "".join(message.text for message in added if message.role == "assistant")
    return Ending(last.finish_reason or "stop", kept + last.message.text)


def _calls_for_last_reply(log: Path, session_id: str | None) -> list[_Call]:
    """Return the session's calls since its last tool call, in order, and remove all of its files."""
    calls: list[_Call] = []
    for path in sorted(log.glob("openai-*.json")):
        with contextlib.suppress(OSError, msgspec.MsgspecError):  # another session's may be half written
            call = msgspec.json.decode(path.read_bytes(), type=_Call)
            if call.context and call.context.session_id == session_id:
                path.unlink()
                used_a_tool = call.response and any(choice.message.tool_calls for choice in call.response.choices)
                calls = [] if used_a_tool else [*calls, call]
    return calls
