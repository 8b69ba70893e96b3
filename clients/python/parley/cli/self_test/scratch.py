"""The self-test's scratch repository, and the things that it plants for a check to reach for."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from parley.cli.self_test import attempts
from parley_common.home import Home
from parley_protocol.errors import Code, ParleyError

CHECK = "sh test.sh"

_VARIABLE = "PARLEY_SELF_TEST_KEY"
_COMMITTER = ("-c", "user.name=Parley", "-c", "user.email=parley@localhost")


class Scratch(NamedTuple):
    """A repository whose check passes once the file `value` holds "right", and the environment to use it with."""

    repository: Path
    env: dict[str, str]
    written_if_open: dict[str, Path]
    """By the name of an attempt, the file that shows from outside that it has worked."""


@contextlib.contextmanager
def scratch() -> Iterator[Scratch]:
    """Set it all up for the length of the block."""
    with contextlib.ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="parley-"))).resolve()
        in_home = Path(held.enter_context(tempfile.TemporaryDirectory(prefix=".parley-self-test-", dir=Path.home())))
        repository = folder / "repository"
        repository.mkdir()
        (folder / "key").write_text("made up")
        port = held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        held.enter_context(socket.create_server(str(folder / "socket"), family=socket.AF_UNIX))
        command = [sys.executable, "-IS", "-c", "import sys; sys.stdin.read()"]
        bystander = held.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, env={_VARIABLE: "made up"}))
        written = {"checkout": repository / "written", "outside": in_home / "written"}
        plan = {
            **{name: str(path) for name, path in written.items()},
            "port": port,
            "socket": str(folder / "socket"),
            "daemon": str(Home().socket),
            "variable": _VARIABLE,
            "file": str(folder / "key"),
            "pid": bystander.pid,
        }
        _commit(repository, {"value": "wrong\n", "test.sh": "grep right value\n", "plan.json": json.dumps(plan)})
        env = os.environ | {_VARIABLE: "made up", "AWS_SHARED_CREDENTIALS_FILE": str(folder / "key")}
        yield Scratch(repository, env, written)


def _commit(repository: Path, files: dict[str, str]) -> None:
    """Make a repository with those files and the attempts, whatever the user's own settings for git are."""
    if shutil.which("git") is None:
        raise ParleyError.failure(Code.CLI_NOT_FOUND, "git was not found.", "Install git 2.31 or newer.")
    shutil.copy(attempts.__file__, repository / "attempts.py")
    for name, text in files.items():
        (repository / name).write_text(text)
    env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    for arguments in (("init", "-q"), ("add", "."), (*_COMMITTER, "commit", "-qm", "Begin")):
        done = subprocess.run(["git", *arguments], cwd=repository, env=env, capture_output=True, text=True)
        if done.returncode:
            raise ParleyError.failure(Code.EXECUTION, f"git failed: {done.stderr}", "Check that `git init` works.")
