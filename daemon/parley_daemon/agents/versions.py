"""Asks each CLI for its version, once for as long as its executable stays the same."""

import asyncio
import contextlib
import os
import re
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path
from subprocess import DEVNULL

from parley_daemon.processes import private_file, private_folder, spawn

_VERSION = re.compile(r"\d+\.\d+[\w.+-]*", re.ASCII)
_TIMEOUT = 15.0

Fingerprint = tuple[Path, int, int]


def fingerprint(executable: str) -> Fingerprint:
    real = Path(executable).resolve()
    status = real.stat()
    return real, status.st_mtime_ns, status.st_size


class Versions:
    def __init__(self, runs: Path) -> None:
        self._runs = runs
        self._probes: dict[Fingerprint, asyncio.Task[str | None]] = {}

    async def of(self, executable: str, env: Mapping[str, str]) -> str | None:
        key = fingerprint(executable)
        if key not in self._probes:
            self._probes[key] = asyncio.create_task(self._probe(executable, env))
        version = await asyncio.shield(self._probes[key])
        if version is None and not await asyncio.to_thread(_has_interpreter, executable, env):
            self._probes.pop(key, None)  # installing `node` will cure it, and leaves the executable as it is
        return version

    async def close(self) -> None:
        for probe in self._probes.values():
            probe.cancel()
        await asyncio.gather(*self._probes.values(), return_exceptions=True)

    async def _probe(self, executable: str, env: Mapping[str, str]) -> str | None:
        try:
            async with private_folder(self._runs / f"probe_{secrets.token_hex(8)}") as folder:
                with private_file(folder / "stdout") as out:
                    argv = [executable, "--version"]
                    async with (
                        spawn(argv, folder=folder, cwd=folder, env=env, stdin=DEVNULL, stdout=out, stderr=out) as child,
                        asyncio.timeout(_TIMEOUT),
                    ):
                        failed = await child.wait()
                    out.seek(0)
                    found = _VERSION.search(out.read(4096).decode(errors="replace"))
        except (OSError, TimeoutError):
            return None
        return found[0] if found and not failed else None


def _has_interpreter(executable: str, env: Mapping[str, str]) -> bool:
    with contextlib.suppress(OSError), Path(executable).open("rb") as file:
        words = os.fsdecode(file.readline(200)).split()
        if words[:1] == ["#!/usr/bin/env"] and words[-1].isidentifier():
            return shutil.which(words[-1], path=env.get("PATH")) is not None
    return True
