"""Finds out what a back end can give on this machine, by running a program in it that tries to get out."""

import asyncio
import contextlib
import socket
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from subprocess import DEVNULL
from typing import NamedTuple

from msgspec.structs import replace

from parley_daemon.system.disk.files import private_folder, unused_folder, write_private_files
from parley_daemon.system.processes.children import Output, capture, spawn
from parley_daemon.system.sandbox import probe_program
from parley_daemon.system.sandbox.policy import Backend, Mount, Overlays, Policy
from parley_daemon.system.sandbox.walls import shown_from_private_folders

_SECONDS = 30
_PLANTED = "PARLEY_PLANTED"
_CONNECTED = "it let a connection through."


class Findings(NamedTuple):
    """What one run of the program has shown. With a `problem`, the back end cannot be used as it is set up."""

    problem: str | None
    has_read_environment: bool = False


class Probe:
    """Tests one back end, and sets its abilities to what it has shown."""

    def __init__(self, backend: Backend, env: Mapping[str, str], runs: Path) -> None:
        self._backend = backend
        self._env = env
        self._runs = runs

    async def problem(self) -> str | None:
        """Return why the back end cannot be used, or None if it can."""
        backend = self._backend
        findings = await self._find_a_set_up_that_holds()
        if findings.problem is None:
            backend.hides_environments = not findings.has_read_environment
            backend.can_nest = backend.suits_agents and await self._can_nest()
        return findings.problem

    async def attempt(self) -> Findings:
        """Run the program once, with the back end as it is set up now."""
        async with private_folder(unused_folder(self._runs, "probe")) as folder, self._bystander() as pid:
            inside, outside, cached = folder / "tmp/inside", folder / "outside", folder / "home/cached"
            upper = folder / "home/upper"  # inside the lower layer, as PARLEY_HOME lies in HOME
            overlay = Mount(cached.parent, cached.parent, "overlay", upper=upper, absent=(Path("upper"),))
            cached.parent.mkdir()
            mounts = (overlay,) if self._backend.overlays else ()
            source = Path(probe_program.__file__).read_text("utf-8")
            with socket.create_server(("127.0.0.1", 0)) as listener:
                listener.setblocking(False)
                arguments = map(str, (listener.getsockname()[1], pid, _PLANTED, inside, outside, cached))
                command = [sys.executable, "-IS", "-c", source, *arguments]
                try:
                    output = await self._run([replace(_policy(folder), mounts=mounts)], command, folder)
                except OSError as error:
                    return Findings(error.strerror or "it did not finish.")
                has_read = probe_program.HAS_READ_ENVIRONMENT.encode() in output.stdout
                with contextlib.suppress(BlockingIOError):
                    listener.accept()[0].close()
                    return Findings(_CONNECTED, has_read)
            if outside.exists() or cached.exists():
                return Findings("it let a write through.", has_read)
            has_written = inside.exists() and (not mounts or (upper / cached.name).exists())
            return Findings(
                None if has_written else output.stderr or "it refused a write that it should allow.", has_read
            )

    async def _find_a_set_up_that_holds(self) -> Findings:
        """Try the back end's abilities from the most to the fewest. Of overlays, the launcher's are the faster."""
        backend = self._backend
        ways: tuple[Overlays, ...] = ("launcher", "backend", None) if backend.can_mount else (None,)
        for backend.overlays in ways:
            findings = await self.attempt()
            if findings.problem is None:
                return findings
        if findings.problem == _CONNECTED:  # the loopback that it was allowed is the host's, as on macOS
            backend.has_own_loopback = False
            return await self.attempt()
        return findings

    async def _can_nest(self) -> bool:
        """Return whether a sandbox starts inside another. Ubuntu's AppArmor profile for bubblewrap forbids that."""
        async with private_folder(unused_folder(self._runs, "probe")) as folder:
            policy = _policy(folder, self._backend.executable)
            outer = replace(policy, holds_sandboxes=True, network=True)
            try:
                output = await self._run([outer, replace(policy, is_nested=True)], ["/bin/sh", "-c", ":"], folder)
            except OSError:
                return False
            return output.exit_code == 0

    async def _run(self, policies: Sequence[Policy], command: Sequence[str], folder: Path) -> Output:
        """Run a command under the policies, the outermost first. A time-out is an OSError too."""
        argv = []
        env = dict(self._env)
        for policy in policies:
            wrapping = await asyncio.to_thread(self._backend.wrap, policy, folder)
            write_private_files(wrapping.files)
            argv += wrapping.argv
            env |= wrapping.env
        async with asyncio.timeout(_SECONDS):
            return await capture([*argv, *command], runs=self._runs, env=env, most=100)

    @contextlib.asynccontextmanager
    async def _bystander(self) -> AsyncIterator[int]:
        """Keep a process with a planted variable running outside the sandbox, and yield its id."""
        command = [sys.executable, "-IS", "-c", f"import time; time.sleep({2 * _SECONDS})"]
        async with (
            private_folder(unused_folder(self._runs, "bystander")) as folder,
            spawn(command, folder=folder, cwd=folder, env={_PLANTED: "1"}, stdio=(DEVNULL,) * 3) as child,
        ):
            yield child.pid


def _policy(folder: Path, *programs: str) -> Policy:
    shown = (*shown_from_private_folders([sys.executable, sys.base_prefix, *programs]), folder)
    return Policy(cwd=folder / "tmp", tmp=folder / "tmp", readable=shown)
