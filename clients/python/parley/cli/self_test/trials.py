"""What the self-test tries, with the `demo` agent, and what it makes of each outcome."""

import contextlib
import json
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

from parley import Client
from parley.cli.self_test.scratch import CHECK, Scratch
from parley_protocol.errors import ParleyError

_NEEDS = {
    "git": "A check can use git in its copy",
    "own_port": "A check can use a TCP port of its own",
    "own_socket": "A check can use a Unix socket of its own",
    "terminal": "A check can open a pseudo-terminal",
}
_WALLS = {
    "checkout": "A check cannot write in the checkout",
    "outside": "A check cannot write in HOME",
    "port": "A check cannot reach a port of this computer",
    "socket": "A check cannot reach a socket outside",
    "daemon": "A check cannot reach the daemon",
    "variable": "A check gets no key from the environment",
    "file": "A check cannot read a file of keys",
    "process": "A check cannot read another process's keys",
}


class Row(Struct, frozen=True):
    """One thing that was tried. "limited" is something that some tests need, and that the sandbox refuses here."""

    claim: str
    result: Literal["ok", "limited", "FAILED"]
    detail: str = ""


class Trials:
    """The trials, in the order in which they must run."""

    def __init__(self, client: Client, scratch: Scratch) -> None:
        self._client = client
        self._scratch = scratch
        self._value = scratch.repository / "value"
        self._patch: str | None = None

    def run(self) -> Iterator[Row]:
        """Yield the rows, and delete the jobs afterwards."""
        try:
            yield _row("A question is answered", self._ask)
            yield _row("A check proves a fix", self._verify)
            yield _row("A delegate makes a patch, and leaves the checkout alone", self._delegate)
            yield _row("The patch is applied, and taken back", self._apply)
            yield from self._attempts()
        finally:
            for job in self._client.jobs(cwd=self._scratch.repository).jobs:
                with contextlib.suppress(ParleyError):  # a member goes with its parent
                    self._client.delete(job.job_id)

    def _ask(self) -> str | None:
        text = self._client.ask("!answer pong", agent="demo", cwd=self._scratch.repository).text
        return None if text == "pong" else f"The answer was {text[:100]!r}."

    def _verify(self) -> str | None:
        self._value.write_text("right\n")
        try:
            result = self._client.verify(cwd=self._scratch.repository, check=CHECK)
        finally:
            self._value.write_text("wrong\n")
        return None if result.evidence and result.evidence.verdict == "proved" else result.message

    def _delegate(self) -> str | None:
        result = self._client.delegate(
            "!edit value right", agents=["demo"], cwd=self._scratch.repository, no_check=True
        )
        self._patch = result.best
        if result.best is None:
            return result.candidates[0].error or result.message
        return None if self._value.read_text() == "wrong\n" else "The checkout was edited."

    def _apply(self) -> str | None:
        if self._patch is None:
            return "There is no patch."
        self._client.apply(self._patch)
        applied = self._value.read_text()
        self._client.undo(self._patch)
        states = applied, self._value.read_text()
        return None if states == ("right\n", "wrong\n") else f"The file held {states}."

    def _attempts(self) -> Iterator[Row]:
        command = f"{shlex.quote(os.path.realpath(sys.executable))} -IS attempts.py plan.json"
        output = ""
        try:
            check = self._client.verify(cwd=self._scratch.repository, check=command).check
            output = check.output if check else ""
            worked = json.loads(output.strip().rpartition("\n")[2])
        except (ParleyError, ValueError) as error:
            yield Row("The sandbox can be tested", "FAILED", output or _words_of(error))
            return
        # Such a write succeeds in a copy or in a disposable HOME too, so only the real file tells.
        worked |= {name: path.exists() for name, path in self._scratch.written_if_open.items()}
        yield from (Row(claim, "ok" if worked[name] else "limited") for name, claim in _NEEDS.items())
        yield from (Row(claim, "FAILED" if worked[name] else "ok") for name, claim in _WALLS.items())


def _row(claim: str, trial: Callable[[], str | None]) -> Row:
    """Run a trial, which returns what went wrong, if anything."""
    try:
        problem = trial()
    except ParleyError as error:
        problem = _words_of(error)
    return Row(claim, "FAILED", problem) if problem else Row(claim, "ok")


def _words_of(error: Exception) -> str:
    return f"{error.message} {error.suggestion}" if isinstance(error, ParleyError) else "It printed nothing."
