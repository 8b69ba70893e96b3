"""Finds a back end, and uses it only once it has proved itself on this machine."""

import asyncio
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from parley_daemon.system.programs import find_program, path_with
from parley_daemon.system.sandbox.bubblewrap import Bubblewrap
from parley_daemon.system.sandbox.policy import Backend
from parley_daemon.system.sandbox.ports import PortLocks
from parley_daemon.system.sandbox.probe import Probe
from parley_daemon.system.sandbox.srt import Srt
from parley_daemon.system.tasks import uninterrupted

_BACKENDS: tuple[type[Backend], ...] = (Bubblewrap, Srt)
_RETRY_SECONDS = 30
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


class Availability(NamedTuple):
    """The back end that works here, or else why there is none and how to get one."""

    backend: Backend | None
    problem: str = ""
    cure: str = ""


class Sandboxes:
    """Finds the sandbox that works on this machine.

    One that has passed its test is kept for the daemon's life. If it breaks later, jobs fail: none runs without it.
    """

    def __init__(self, runs: Path) -> None:
        self.port_locks = PortLocks()
        self._runs = runs
        self._proved: Backend | None = None
        self._failures: dict[str, tuple[float, str]] = {}
        self._probing = asyncio.Lock()

    async def find(self, env: Mapping[str, str]) -> Availability:
        """Return the first back end that is installed and passes its test, or else why there is none."""
        problems = []
        for kind in _BACKENDS:
            if isinstance(self._proved, kind):
                return Availability(self._proved)
            if executable := find_program(kind.program, env):
                async with self._probing:
                    problem = await self._try(kind(executable, path_with(kind.program, env)), env)
                if problem is None:
                    return Availability(self._proved)
                problems.append(f"{executable} does not work here: {problem}")
        return Availability(None, " ".join(problems) or "No sandbox is installed.", _cure(is_installed=bool(problems)))

    async def _try(self, backend: Backend, env: Mapping[str, str]) -> str | None:
        """Test a back end unless its result is known. Return what is wrong with it, or None."""
        if isinstance(self._proved, type(backend)):
            return None
        retry_at, problem = self._failures.get(backend.executable, (0, ""))
        if time.monotonic() < retry_at:
            return problem
        failure = await uninterrupted(Probe(backend, env, self._runs).problem())
        if failure is None:
            self._proved = backend
        else:
            self._failures[backend.executable] = time.monotonic() + _RETRY_SECONDS, failure
        return failure


def _cure(*, is_installed: bool) -> str:
    if sys.platform != "linux":
        return "Install srt with `npm install -g @anthropic-ai/sandbox-runtime`."
    if not is_installed:
        return "Install bubblewrap, as with `sudo apt install bubblewrap`."
    if _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1":
        return (
            "AppArmor keeps it from making user namespaces, as on Ubuntu 24.04. Run `sudo apt install "
            "apparmor-profiles`, link /usr/share/apparmor/extra-profiles/bwrap-userns-restrict into /etc/apparmor.d, "
            "and reload apparmor."
        )
    return "It needs user namespaces, which a container or the kernel's settings may forbid."
