"""Asks each CLI for its version, once for as long as its executable stays the same."""

import asyncio
import re
from collections.abc import Mapping
from pathlib import Path

from parley_daemon.system.processes.children import capture
from parley_daemon.system.programs import lacks_interpreter
from parley_daemon.system.tasks import start_logged

_VERSION = re.compile(r"\d+\.\d+[\w.+-]*", re.ASCII)
_TIMEOUT = 15.0

Fingerprint = tuple[Path, int, int]


def fingerprint(executable: str) -> Fingerprint:
    real = Path(executable).resolve()
    status = real.stat()
    return real, status.st_mtime_ns, status.st_size


class Versions:
    """The CLIs' versions. Callers who ask at the same time share one probe."""

    def __init__(self, runs: Path, seconds: float = _TIMEOUT) -> None:
        self._seconds = seconds
        self._runs = runs
        self._probes: dict[Fingerprint, asyncio.Task[str | None]] = {}

    async def of(self, executable: str, env: Mapping[str, str]) -> str | None:
        if lacks_interpreter(executable, env):  # installing it will leave the executable as it is, so keep nothing
            return None
        key = fingerprint(executable)
        if key not in self._probes:
            self._probes[key] = start_logged(self._probe(key, executable, env))
        return await asyncio.shield(self._probes[key])

    async def close(self) -> None:
        for probe in self._probes.values():
            probe.cancel()
        await asyncio.gather(*self._probes.values(), return_exceptions=True)

    async def _probe(self, key: Fingerprint, executable: str, env: Mapping[str, str]) -> str | None:
        try:
            async with asyncio.timeout(self._seconds):
                output = await capture([executable, "--version"], runs=self._runs, env=env, most=4096)
        except OSError:  # or a time-out. The machine may only have been busy, so the next caller asks again.
            del self._probes[key]
            return None
        found = _VERSION.search(output.stdout.decode(errors="replace") + output.stderr)
        return found[0].rstrip(".") if found and not output.exit_code else None
