"""python3 replay.py [--verbose] [COMMAND...]: replays the transcripts through a command. README.md explains it.

It needs only the standard library, and `parleyd` on PATH.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TRANSCRIPTS = sorted(HERE.glob("*/*.txt"))
_NAME = re.compile(r"\$[a-z]+")


class Mismatch(Exception):
    """What came is not what the transcript has."""


def fits(expected: Any, actual: Any, names: dict[str, Any]) -> bool:
    """Return whether a message has all that is expected. `names` gains the values of the `$name`s in it."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(k in actual and fits(v, actual[k], names) for k, v in expected.items())
    if isinstance(expected, list):
        is_as_long = isinstance(actual, list) and len(actual) == len(expected)
        return is_as_long and all(fits(one, other, names) for one, other in zip(expected, actual, strict=True))
    if isinstance(expected, str) and _NAME.fullmatch(expected):
        return bool(names.setdefault(expected, actual) == actual)
    return bool(expected in ("...", actual))


def replay(transcript: Path, send: Callable[[Any], object], receive: Callable[[], Any]) -> Iterator[tuple[str, Any]]:
    """Send a transcript's requests and check what comes. Yield each message, with ">" or "<" for its direction."""
    names: dict[str, Any] = {}
    for number, line in enumerate(transcript.read_text("utf-8").splitlines(), 1):
        mark, text = line[:1], line[1:]
        if mark == ">":
            request = json.loads(_NAME.sub(lambda name: names[name[0]], text))
            send(request)
            yield ">", request
        elif mark not in ("", "#"):
            while not fits(json.loads(text), message := receive(), names):
                if mark != "~" or "method" not in (message or {}):
                    raise Mismatch(f"line {number} expects {text.strip()}, but what came is {json.dumps(message)}")
                yield "<", message
            yield "<", message


def replay_through(command: list[str], transcript: Path, *, is_verbose: bool) -> None:
    """Start a daemon with a throwaway HOME, and replay one transcript through the command's stdin and stdout."""
    with tempfile.TemporaryDirectory(prefix="parley-") as home:
        Path(home, ".parley").mkdir(mode=0o700)
        shutil.copy(HERE / "config.toml", Path(home, ".parley"))
        env = {"HOME": home, "PATH": "", "PARLEY_SEARCH_PATH": "", "LANG": "C.UTF-8"}  # it must find no AI CLI
        parleyd = shutil.which("parleyd") or sys.exit("`parleyd` is not on PATH.")
        with subprocess.Popen([parleyd], env=env, stderr=subprocess.PIPE, text=True) as daemon:
            try:
                if not any("listening" in line for line in daemon.stderr or ()):
                    sys.exit("The daemon did not start.")
                _talk(command, os.environ | {"PARLEY_HOME": f"{home}/.parley"}, transcript, is_verbose=is_verbose)
            finally:
                daemon.terminate()


def _talk(command: list[str], env: dict[str, str], transcript: Path, *, is_verbose: bool) -> None:
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as client:
        assert client.stdin
        assert client.stdout
        read_line = client.stdout.readline
        try:
            for mark, message in replay(
                transcript,
                send=lambda request: print(json.dumps(request), file=client.stdin, flush=True),
                receive=lambda: json.loads(read_line() or "null"),
            ):
                if is_verbose:
                    print(mark, json.dumps(message))
        finally:
            client.kill()


def main(arguments: list[str]) -> int:
    is_verbose = arguments[:1] == ["--verbose"]
    command = arguments[is_verbose:] or ["parley", "connect"]
    failures = 0
    for transcript in TRANSCRIPTS:
        try:
            replay_through(command, transcript, is_verbose=is_verbose)
            print(f"ok      {transcript.relative_to(HERE)}")
        except (Mismatch, OSError, ValueError) as error:
            print(f"FAILED  {transcript.relative_to(HERE)}: {error}")
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
