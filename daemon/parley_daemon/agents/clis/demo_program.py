"""demo_program.py ACCESS: obeys the orders in the prompt on stdin, and prints what it does as lines of JSON.

It uses the standard library alone, runs no command, and touches no file outside its working folder.
"""

import contextlib
import itertools
import json
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

HELP = """\
I am the demo agent. I ask no model, and obey each line of my prompt that begins with one of these:

    !answer TEXT            say it
    !stream TEXT            say it word by word
    !wait SECONDS
    !read FILE
    !edit FILE TEXT         make TEXT the file's content, where I have write access
    !tokens N               report that many as used
    !fail TYPE [SECONDS]    fail with that error_type; after rate_limit the quota is back in SECONDS
    !play FILE              obey the orders in that file

In a TEXT, \\n is a line break. After a remark from `parley jobs steer`, I obey only that remark."""

_FAILURES = ("execution", "authentication", "rate_limit", "timeout", "empty_response", "unavailable", "truncated")
_REMARK = "\nThe user adds this remark"
_ORDER = re.compile(r"^!([a-z]+)(?: (.*))?$", re.M)
_PLAY = re.compile(r"!play (\S+)")
_SECTION = re.compile(r"^!when(?: (.*))?$", re.M)
_WORD_SECONDS = 0.05


class Failure(Exception):
    """The turn ends with an error."""

    def __init__(self, message: str, error_type: str = "execution", seconds: float = 0) -> None:
        super().__init__(message)
        self.error_type = error_type
        self.seconds = seconds


def emit(kind: str, **fields: object) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


class Actor:
    """Carries out the orders of one turn."""

    def __init__(self, prompt: str, access: str) -> None:
        self._prompt = prompt
        self._access = access
        self._tokens = len(prompt.split())
        self._calls = itertools.count(1)
        self._has_answered = False

    def run(self) -> None:
        orders = self._orders()
        try:
            for name, argument in orders:
                self._obey(name, argument)
        finally:
            emit("tokens", number=self._tokens)
        if not self._has_answered:
            emit("text", text="Done." if orders else HELP)
        emit("end")

    def _orders(self) -> list[tuple[str, str]]:
        """Return the orders of the last remark, or else of the prompt. `!play` need not begin its line."""
        script = self._prompt.rpartition(_REMARK)[2].replace("\r\n", "\n")
        if (play := _PLAY.search(script)) is None:
            return _ORDER.findall(script)
        return _ORDER.findall(self._section_of(_inside(play[1]).read_text("utf-8-sig")))

    def _section_of(self, script: str) -> str:
        """Return the first section whose `!when TEXT` is in the prompt, or else what stands before all sections."""
        otherwise, *sections = _SECTION.split(script)
        for condition, orders in zip(sections[::2], sections[1::2], strict=True):
            if (condition or "") in self._prompt:
                return str(orders)
        return str(otherwise)

    def _obey(self, name: str, argument: str) -> None:
        first, _, rest = argument.partition(" ")
        match name:
            case "answer":
                self._say([_unescaped(argument)], pause=0)
            case "stream":
                self._say(re.findall(r"\s*\S+", _unescaped(argument)), pause=_WORD_SECONDS)
            case "wait":
                emit("waiting")
                time.sleep(float(argument))
            case "read":
                with self._tool_call("read", argument):
                    _inside(argument).open("rb").close()
            case "edit":
                with self._tool_call("edit", first):
                    self._write(_inside(first), _unescaped(rest))
            case "tokens":
                self._tokens = int(argument)
                emit("tokens", number=self._tokens)
            case "fail" if (first or "execution") in _FAILURES:
                raise Failure("Its script has told it to fail.", first or "execution", float(rest or 1))
            case "fail":
                raise Failure(f"!fail takes one of {', '.join(_FAILURES)}.")
            case _:
                raise Failure(f"There is no order !{name}. A prompt with no order gets the list.")

    def _say(self, pieces: list[str], pause: float) -> None:
        for piece in (*["\n"] * self._has_answered, *pieces):
            emit("text", text=piece)
            time.sleep(pause)
        self._has_answered = True

    def _write(self, path: Path, text: str) -> None:
        if self._access != "write":
            raise PermissionError("it has only read access")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if text.endswith("\n") else f"{text}\n", "utf-8")

    @contextlib.contextmanager
    def _tool_call(self, action: str, target: str) -> Iterator[None]:
        """Report the block as a tool call. One that fails does not end the turn, as with a real agent."""
        call = {"id": str(next(self._calls)), "action": action, "text": target}
        self._has_answered = False
        emit("tool", **call)
        try:
            yield
        except OSError:
            emit("tool", **call, status="failed")
        else:
            emit("tool", **call, status="completed")


def _inside(name: str) -> Path:
    """Return the path of a file in the working folder. Raises for one outside it, or in git's own folder."""
    path = Path(name).resolve()
    folder = Path.cwd()
    if not path.is_relative_to(folder) or ".git" in (part.lower() for part in path.relative_to(folder).parts):
        raise PermissionError(f"{name} is not a file of the working folder")
    return path


def _unescaped(text: str) -> str:
    return text.replace("\\n", "\n")


if __name__ == "__main__":
    try:
        Actor(sys.stdin.buffer.read().decode(errors="replace"), sys.argv[1]).run()
    except Failure as failure:
        emit("failure", text=str(failure), id=failure.error_type, number=failure.seconds)
    except (OSError, ValueError, OverflowError) as error:
        emit("failure", text=f"Its script is wrong: {error}", id="execution")
