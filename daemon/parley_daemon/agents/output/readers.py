"""Turn what a CLI prints into events, as it is printed."""

import codecs
import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from parley_daemon.agents.output.events import Text
from parley_daemon.agents.output.reply import Reply
from parley_daemon.system.processes.children import describe_exit
from parley_protocol import codec
from parley_protocol.errors import Code, ParleyError
from parley_protocol.framing import Frame, LineFramer, Message
from parley_protocol.limits import MIB

E = TypeVar("E")

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NOISE = re.compile(r"\s+at |Warning: (Basic terminal|256-color|True color)|Ripgrep (is )?not available|⚠ SAFE MODE")


def resumable_id(reported: str | None) -> str | None:
    """Return a conversation's id if it is a UUID, and so is safe to hand back to the CLI.

    The CLIs take other words as "the latest", or start anew.
    """
    return reported if reported and _UUID.fullmatch(reported) else None


class EventError(msgspec.Struct):
    """An error inside an event."""

    message: str = ""


class FaultFactory(Protocol):
    """Makes the error for something that a CLI reported; `Agent.fault` is one."""

    def __call__(self, detail: str, code: Code | None = None) -> ParleyError: ...


class StderrExcerpt:
    """The start and the end of a CLI's stderr, without its stack frames and standing warnings."""

    def __init__(self, on_line: Callable[[str], None] = lambda _line: None) -> None:
        self._framer = LineFramer(MIB)
        self._first: list[str] = []
        self._last: deque[str] = deque(maxlen=5)
        self._unfinished = b""
        self.on_line = on_line

    def feed(self, data: Message) -> None:
        self._unfinished = (self._unfinished + data[-400:]).rpartition(b"\n")[2][-400:]
        for frame in self._framer.feed(data):
            if not isinstance(frame, ParleyError):
                line = _COLOUR.sub("", frame[:1000].decode(errors="replace")).rstrip()
                if not _NOISE.match(line):
                    (self._first if len(self._first) < 3 else self._last).append(line[:400])
                    self.on_line(line)

    def last_lines(self) -> str:
        """Return the last four lines. An unfinished one counts, since a request to log in is often one."""
        return "\n".join([*self._first, *self._last, self._unfinished.decode(errors="replace")][-4:]).strip()

    def __str__(self) -> str:
        return "\n".join((*self._first, *self._last))


class Reader(ABC):
    """Reads the output of one run, and adds its events to `reply`. Any method may raise the job's error."""

    def __init__(self, reply: Reply, fault: FaultFactory) -> None:
        self.reply = reply
        self.fault = fault
        self.stderr = StderrExcerpt()

    @abstractmethod
    def feed(self, data: bytes, *, final: bool = False) -> None:
        """Read the next piece of stdout, which may be cut anywhere."""

    def finish(self, exit_code: int) -> None:
        """Read what is left once the CLI has exited, and raise unless the run gave a whole answer."""
        self.feed(b"", final=True)
        self.stderr.feed(b"\n")
        self.raise_if_failed(exit_code)

    def raise_if_failed(self, exit_code: int) -> None:
        """Raise unless the run gave a whole answer."""
        if exit_code:
            raise self.fault(f"{describe_exit(exit_code)}. {self.stderr}")
        if not self.reply.has_answer:
            error = self.fault(f"ended without an answer. {self.stderr}", Code.EMPTY_RESPONSE)
            reported = self.fault(str(self.stderr))
            raise error if reported.code == Code.EXECUTION else reported


class TextReader(Reader):
    """Takes all of stdout as the answer."""

    def __init__(self, reply: Reply, fault: FaultFactory) -> None:
        super().__init__(reply, fault)
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def feed(self, data: bytes, *, final: bool = False) -> None:
        self.reply.add(Text(self._decoder.decode(data, final)))


class JsonLinesReader(Reader, Generic[E]):
    """One JSON event per line. Lines of a shape that `event_type` does not describe are passed over."""

    event_type: Any

    def __init__(self, reply: Reply, fault: FaultFactory) -> None:
        super().__init__(reply, fault)
        self._framer = LineFramer()
        self.completed = False
        self.failure: str | None = None
        self.failure_code: Code | None = None

    @abstractmethod
    def on_event(self, event: E) -> None:
        """Handle one event, and set `completed` or `failure` at the one that closes the turn."""

    def feed(self, data: bytes, *, final: bool = False) -> None:
        self._read(self._framer.feed(data + b"\n" if final else data))

    def raise_if_failed(self, exit_code: int) -> None:
        if self.failure is not None:
            raise self.fault(self.failure, self.failure_code)
        super().raise_if_failed(exit_code)
        if not self.completed:
            raise self.fault("stopped before the end of its answer.", Code.TRUNCATED)

    def _read(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            if isinstance(frame, ParleyError):
                raise self.fault("printed a single event that is too large to read.", Code.TOO_LARGE)
            if (event := read_event(frame, self.event_type, self.stderr)) is not None:
                self.on_event(event)


def read_event(line: Message, kind: type[E], stderr: StderrExcerpt) -> E | None:
    """Decode one line as an event. Return None for JSON of another shape, and for other text.

    Text that is not JSON goes to `stderr`.
    """
    try:
        # One bad byte must not cost the whole answer.
        return msgspec.convert(codec.decode(line.decode(errors="replace").encode()), kind)
    except ParleyError:
        stderr.feed(line + b"\n")
    except (msgspec.ValidationError, UnicodeError):
        pass
    return None
