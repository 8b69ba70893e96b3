"""Runs the registry's scripts in a child process: importing a project or rendering a template may never end."""

import asyncio
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

from parley_daemon.system.disk.files import private_file, private_folder, unused_folder
from parley_daemon.system.processes.children import describe_exit, script_argv, spawn
from parley_daemon.system.programs import find_program
from parley_daemon.system.repository import folders_to_root
from parley_protocol import codec
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS


class ChildFailed(Exception):
    """A child gave no result. The message completes a sentence about what it was doing."""


def projects_python(chosen: str | None, folder: Path, env: Mapping[str, str]) -> str:
    """Return the interpreter to import a project with.

    That is `chosen`, or else the active virtual environment's, the project's own, or the daemon's, in that order.
    """
    if chosen:
        if found := find_program(chosen, env):
            return found
        raise ParleyError.failure(
            Code.CLI_NOT_FOUND, f"The interpreter {chosen!r} was not found.", "Give its full path."
        )
    places = [
        each / name for each in dict.fromkeys((*folders_to_root(folder), folder.parent)) for name in (".venv", "venv")
    ]
    pythons = (f"{place}/bin/python" for place in filter(None, (env.get("VIRTUAL_ENV"), *places)))
    return next(filter(shutil.which, pythons), sys.executable)


async def run_script(
    python: str, script: Path, request: object, *, runs: Path, cwd: Path, env: Mapping[str, str], timeout: float
) -> Any:
    """Run `script` with the paths of a request file and a result file, and return the JSON that it writes."""
    async with private_folder(unused_folder(runs, "registry")) as folder:
        with private_file(folder / "request") as file:
            file.write(codec.encode(request, exact=True))
        argv = [*script_argv(python, script), str(folder / "request"), str(folder / "result")]
        try:
            async with (
                spawn(argv, folder=folder, cwd=cwd, env=env, stdio=[DEVNULL] * 3) as child,
                asyncio.timeout(timeout),
            ):
                code = await child.wait()
        except TimeoutError:
            raise ChildFailed(f"took more than {timeout:g} s") from None
        result = folder / "result"
        if not result.exists() or result.stat().st_size > LIMITS.message_bytes // 2:
            raise ChildFailed("gave too much output" if result.exists() else describe_exit(code))
        return codec.decode(result.read_bytes())
