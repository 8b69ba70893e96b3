"""Keeps the results of runs, so that a tree is not run again while nothing that it depends on has changed."""

import contextlib
import hashlib
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Self

import msgspec

from parley_daemon.steps.check_run import CheckReport
from parley_daemon.system.disk.files import replace_file
from parley_daemon.system.disk.stamps import take_stamps
from parley_daemon.system.sandbox.variables import command_environment
from parley_daemon.workspaces.commands import CommandRunner
from parley_daemon.workspaces.provided.outside_code import OutsideCode
from parley_daemon.workspaces.snapshot import Snapshot
from parley_protocol.limits import MIB
from parley_protocol.release import VERSION

_SECONDS = 24 * 3600  # a test may also depend on the date, or on what no stamp covers
_MOST_BYTES = 128 * MIB
_CACHES = ("/__pycache__/", "/.cache/", "/.vite/", "/.vite-temp/")
# Where packages are installed, from a folder above one on PATH, and from HOME.
_BESIDE_PROGRAMS = ("lib/python3*/*-packages", "lib/node_modules")
_IN_HOME = (".local/lib/python3*/site-packages", ".rustup/toolchains/*", ".rustup/settings.toml", ".config/go/env")


class KeptRuns:
    """The kept runs of one folder, with one set of variables and dependencies. Each is a file in `folder`."""

    def __init__(self, folder: Path, conditions: bytes) -> None:
        self._folder = folder
        self._conditions = conditions

    @classmethod
    def open(
        cls, folder: Path, snapshot: Snapshot, commands: CommandRunner, outside: OutsideCode, reports: list[str]
    ) -> Self | None:
        """Return the runs for the conditions as they are now, or None if none may be kept. It reads the disk."""
        config = commands.config
        if commands.walls is None or config.network or config.ports or config.domains:
            return None
        variables = command_environment(commands.env, config, None)
        stamps = {str(path): _stamp(path) for path in _installed_outside(variables, outside)}
        root = snapshot.checkout.root
        for path in snapshot.checkout.ignored.provided:
            inside = take_stamps(root / path, ())
            if not inside.whole:
                return None
            files = {name: stamp for name, stamp in inside.by_path.items() if not _is_cached(name)}
            stamps |= {f"{path}/{name}": stamp for name, stamp in files.items()} or {path: _stamp(root / path)}
        backend = type(commands.walls.backend).__name__
        facts = (VERSION, reports, commands.cwd, commands.timeout, config, backend, variables, sorted(stamps.items()))
        return cls(folder, hashlib.sha256(ascii(facts).encode()).digest())

    def get(self, run: str) -> CheckReport | None:
        path = self._path(run)
        with contextlib.suppress(OSError, msgspec.MsgspecError):
            if time.time() - path.stat().st_mtime < _SECONDS:
                return msgspec.msgpack.decode(path.read_bytes(), type=CheckReport)
        return None

    def put(self, run: str, report: CheckReport) -> None:
        """Keep a run, and drop those that are too old or too many. One that could not run is not kept."""
        if report.check.status == "not_run":
            return
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_file(self._path(run), msgspec.msgpack.encode(report), mode=0o600)
            room = _MOST_BYTES
            files = {path: path.stat() for path in self._folder.iterdir()}
            for path, status in sorted(files.items(), key=lambda file: -file[1].st_mtime):
                room -= status.st_size
                if room < 0 or time.time() - status.st_mtime > _SECONDS:
                    path.unlink()

    def _path(self, run: str) -> Path:
        return self._folder / hashlib.sha256(self._conditions + run.encode()).hexdigest()


def _installed_outside(variables: Mapping[str, str], outside: OutsideCode) -> Iterator[Path]:
    """Yield the folders that change when a program or a package is installed outside the checkout."""
    listed = [entry for name in ("PATH", "PYTHONPATH", "NODE_PATH") for entry in variables.get(name, "").split(":")]
    folders = [Path(entry) for entry in listed if entry.startswith("/")]
    yield from folders
    environments = [Path(each) for each in (outside.virtual_env, variables.get("VIRTUAL_ENV")) if each]
    for prefix in (*(folder.parent for folder in folders), *environments):
        yield from (path for pattern in _BESIDE_PROGRAMS for path in prefix.glob(pattern))
    yield from (path for pattern in _IN_HOME for path in Path(variables.get("HOME", "/")).glob(pattern))


def _is_cached(name: str) -> bool:
    return any(folder in f"/{name}" for folder in _CACHES)


def _stamp(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
