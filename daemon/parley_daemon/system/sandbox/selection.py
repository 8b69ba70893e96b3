"""Finds a back end, and uses it only once it has proved itself on this machine."""

import asyncio
import contextlib
import socket
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from parley_daemon.system.files import private_folder, unused_folder, write_private_files
from parley_daemon.system.processes.children import capture
from parley_daemon.system.programs import find_program, path_with
from parley_daemon.system.sandbox.bubblewrap import Bubblewrap
from parley_daemon.system.sandbox.policy import Backend, Mount, Overlays, Policy
from parley_daemon.system.sandbox.ports import PortLocks
from parley_daemon.system.sandbox.srt import Srt
from parley_daemon.system.sandbox.walls import shown_from_private_folders
from parley_daemon.system.tasks import uninterrupted

_BACKENDS: tuple[type[Backend], ...] = (Bubblewrap, Srt) if sys.platform == "linux" else (Srt,)
_PROBE_SECONDS = 30
_RETRY_SECONDS = 30
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_PROBE = """
import socket, sys
for path in sys.argv[2:]:
    try: open(path, "w").close()
    except OSError: pass
try: socket.create_connection(("127.0.0.1", int(sys.argv[1])), 1)
except OSError: pass
"""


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
        failure = await uninterrupted(self._probe(backend, env))
        if failure is None:
            self._proved = backend
        else:
            self._failures[backend.executable] = time.monotonic() + _RETRY_SECONDS, failure
        return failure

    async def _probe(self, backend: Backend, env: Mapping[str, str]) -> str | None:
        """Test a back end, with overlays first: the launcher's, which are faster, and then bubblewrap 0.11's own."""
        ways: tuple[Overlays, ...] = ("launcher", "backend") if backend.can_mount else ()
        for way in ways:
            backend.overlays = way
            if await self._run_probe(backend, env) is None:
                return None
        backend.overlays = None
        return await self._run_probe(backend, env)

    async def _run_probe(self, backend: Backend, env: Mapping[str, str]) -> str | None:
        """Run a program that tries to write and to connect, and return what the back end got wrong, or None."""
        async with private_folder(unused_folder(self._runs, "probe")) as folder:
            inside, outside, cached = folder / "tmp/inside", folder / "outside", folder / "home/cached"
            upper = folder / "home/upper"  # inside the lower layer, as PARLEY_HOME lies in HOME
            overlay = Mount(cached.parent, cached.parent, "overlay", upper=upper, absent=(Path("upper"),))
            cached.parent.mkdir()
            shown = (*shown_from_private_folders([sys.executable, sys.base_prefix]), folder)
            mounts = (overlay,) if backend.overlays else ()
            policy = Policy(cwd=folder / "tmp", tmp=folder / "tmp", readable=shown, mounts=mounts)
            try:
                wrapping = await asyncio.to_thread(backend.wrap, policy, folder)
            except OSError as error:
                return error.strerror
            write_private_files(wrapping.files)
            with socket.create_server(("127.0.0.1", 0)) as listener:
                listener.setblocking(False)
                arguments = map(str, (listener.getsockname()[1], inside, outside, cached))
                argv = [*wrapping.argv, sys.executable, "-IS", "-c", _PROBE, *arguments]
                try:
                    async with asyncio.timeout(_PROBE_SECONDS):
                        output = await capture(argv, runs=self._runs, env={**env, **wrapping.env}, most=0)
                except OSError as error:
                    return error.strerror or "it did not finish."
                with contextlib.suppress(BlockingIOError):
                    listener.accept()[0].close()
                    return "it let a connection through."
            if outside.exists() or cached.exists():
                return "it let a write through."
            has_written = inside.exists() and (not mounts or (upper / cached.name).exists())
            return None if has_written else output.stderr or "it refused a write that it should allow."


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
