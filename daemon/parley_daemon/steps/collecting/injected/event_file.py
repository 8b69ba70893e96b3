"""Writes the events of one run of a Python test runner, in the form of `events.py`.

The tests run in the same process, and may replace `os` or `json`, fork, or close every descriptor. So all that writing
needs is bound beforehand, and a write that fails is never the runner's failure.
"""

from __future__ import annotations

import io
import json
import os
from json.encoder import encode_basestring
from pathlib import Path
from typing import ClassVar

FOLDER = Path(__file__).parents[2]
IN_TEST = "PARLEY_IN_TEST"
MESSAGE_CHARACTERS = 2000


class EventFile:
    """The file of one run. `only` has the ids of the tests in question, or is None if all are."""

    _is_running: ClassVar[bool] = False

    def __init__(self, runner: str) -> None:
        settings = json.loads((FOLDER / f"{runner}.json").read_text("utf-8"))
        self.only = None if settings["only"] is None else {test["id"] for test in settings["only"]}
        self._runner = runner
        self._root = os.path.realpath(settings["root"])
        self._path = str(FOLDER / "events" / f"{os.urandom(8).hex()}.jsonl")
        self._file: io.FileIO | None = None
        self._open = io.FileIO
        self._current_pid = os.getpid
        self._pid = os.getpid()

    @classmethod
    def is_in_a_test(cls) -> bool:
        """Return whether a run that started now would be a test's own."""
        return cls._is_running or IN_TEST in os.environ

    def silence_nested_runs(self) -> None:
        EventFile._is_running = True
        os.environ[IN_TEST] = "1"

    def close(self) -> None:
        """Close the file, and let the process report another run."""
        EventFile._is_running = False
        os.environ.pop(IN_TEST, None)
        try:
            if self._file:
                self._file.close()
        except OSError:
            pass

    def from_root(self, path: str | Path) -> str:
        """Return a path from the repository's root. The root itself is "". Links to files are not followed."""
        folder, name = os.path.split(path)
        relative = os.path.relpath(Path(os.path.realpath(folder), name), self._root)
        return "" if relative == "." else relative

    def begin(self) -> None:
        self.write("begin", fields(runner=self._runner))

    def write(self, event: str, encoded_fields: str = "") -> None:
        """Append an event. `fields` encodes its fields."""
        if self._current_pid() != self._pid:  # a test's forked child, which has run on into the runner
            return
        line = f'{{"event":"{event}"{encoded_fields}}}\n'.encode(errors="replace")
        for _ in range(2):
            try:
                self._file = self._file or self._open(self._path, "a")
                self._file.write(line)
            except OSError:
                self._file = None
            else:
                return


def fields(**values: str) -> str:
    """Return fields of an event as JSON, each after a comma. This is several times as quick as `json.dumps`."""
    return "".join([f',"{name}":{encode_basestring(value)}' for name, value in values.items()])


def ending(status: str, message: str) -> str:
    """Return the fields that a result has, beyond those of a start."""
    return f',"status":"{status}","message":{encode_basestring(message[:MESSAGE_CHARACTERS])}'
