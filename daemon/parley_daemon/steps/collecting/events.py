"""What a test runner tells of one of its runs, event by event.

Code that Parley puts into a runner writes these as lines of JSON, each as it happens, to a file of its own in
`events/`. A runner whose output is parsed yields the same events. All of it comes from code that nobody has checked.
"""

from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct

Status = Literal["passed", "failed", "skipped"]


class _Event(Struct, tag_field="event", tag=str.lower, frozen=True, kw_only=True):
    pass


class Begin(_Event, frozen=True, kw_only=True):
    """A runner has started. This is the first event of each run."""

    runner: str


class Start(_Event, frozen=True, kw_only=True):
    """A test has started. If no result follows, it has hung or has ended the run."""

    id: str
    """The same on every tree, so it has no line number and no absolute path."""
    name: str
    """The test's function or title as it is written in its file, without its class, suite or parameters."""
    unit: str = ""
    """What is loaded or compiled together with it: its file, its package or its binary."""
    file: str | None = None
    """From the repository's root."""


class Busy(_Event, frozen=True, kw_only=True):
    """Tests are still running, and the runner does not say which. So a long silence is a hang, and not a build."""


class Result(Start, frozen=True, kw_only=True):
    """A test has ended. `message` is its failure without the traceback, or the reason why it was skipped."""

    status: Status
    message: str = ""


class Unloadable(_Event, frozen=True, kw_only=True):
    """A unit, or a folder of units, could not be imported or compiled. With no `unit`, no test could."""

    unit: str = ""
    message: str = ""


class End(_Event, frozen=True, kw_only=True):
    """The runner has run all that it set out to. One that crashes, or stops at a failure, has no such event."""


class Unsupported(_Event, frozen=True, kw_only=True):
    """Parley cannot follow this run, so none of its results may be believed. `message` says why."""

    message: str


Event = Begin | Start | Busy | Result | Unloadable | End | Unsupported

_DECODER = msgspec.json.Decoder(Event)


def read_events(data: bytes) -> Iterator[Event]:
    """Yield the events in a file. Lines that are no event, such as one cut short by a crash, are passed over."""
    for line in data.splitlines():
        try:
            yield _DECODER.decode(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            continue
