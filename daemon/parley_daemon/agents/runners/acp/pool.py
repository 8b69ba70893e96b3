"""Keeps agent processes warm, and decides when each has to go.

Invariants:
- Two jobs share a process only if they would have started it in exactly the same way.
- A process that has left the pool takes no new job, and is ended when its last job has left. Never sooner.
"""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from parley_common.config import Config
from parley_daemon.agents.accounts.identity import without_terminal_variables
from parley_daemon.agents.base import Acp, Agent
from parley_daemon.agents.runners.acp.warm_process import AcpProcess
from parley_daemon.agents.runners.process import ProcessSpec, process_spec
from parley_daemon.agents.turn import Turn
from parley_daemon.agents.versions import fingerprint
from parley_daemon.system.disk.files import unused_folder
from parley_daemon.system.log import log
from parley_daemon.system.tasks import uninterrupted
from parley_protocol.daemon import WarmPool, WarmProcess

_IDLE_CHECK_SECONDS = 30.0


class ProcessRequest(NamedTuple):
    """The process that a turn needs, and how to start one if the pool has none."""

    key: bytes
    """The same for turns that may share a process."""
    version: bytes
    """Changes with the CLI or its settings, which outdates a process."""
    agent: Agent
    acp: Acp
    spec: ProcessSpec
    folder: Path
    may_be_kept: bool = True
    """False for a process that works in a private copy, and must be gone before that is read."""


class Pool:
    """The warm processes. A job leases one for its turn."""

    def __init__(self, runs: Path, config: Callable[[], Config]) -> None:
        self.on_retire: Callable[[], None] = lambda: None
        self._runs = runs
        self._config = config
        self._kept: dict[AcpProcess, ProcessRequest] = {}
        self._alive: set[AcpProcess] = set()
        self._idle_check: asyncio.TimerHandle | None = None

    def request_for(self, agent: Agent, acp: Acp, turn: Turn) -> ProcessRequest:
        """Describe the process that a turn needs. It reads the disk, so call it in a thread."""
        folder = unused_folder(self._runs, "warm")
        cwd = None if acp.serves_any_folder else turn.cwd
        env = without_terminal_variables(turn.env) | {
            name: turn.env[name] for name in agent.config.env_vars if name in turn.env
        }
        spec = process_spec(agent, replace(turn, env=env), acp.launch(turn, folder), folder, cwd)
        fixed = agent.name, spec.executable, spec.launch, sorted(env.items()), cwd, spec.policy, turn.access
        settings = [path.read_bytes() if path.is_file() else None for path in acp.settings_files(turn)]
        key = _digest(ascii(fixed).replace(folder.name, ""))
        version = _digest(ascii((fingerprint(spec.executable), settings)))
        return ProcessRequest(key, version, agent, acp, spec, folder, may_be_kept=turn.workspace is None)

    @contextlib.asynccontextmanager
    async def lease(self, request: ProcessRequest, resume: str | None) -> AsyncIterator[AcpProcess]:
        """Provide a process for the length of the block: a warm one that fits the request, or else a new one."""
        cap = self._config().max_warm if request.agent.config.warm and request.may_be_kept else 0
        process = self._find(request, may_share=cap > 0) or self._start(request, cap)
        self.forget_session(resume, unless_in=process)
        if not process.jobs:
            process.note_processes()
        process.jobs += 1
        if len(process.sessions) + process.jobs >= self._config().warm_sessions:
            self.retire(process, "has had its share of sessions")
        try:
            yield process
        finally:
            await uninterrupted(self._take_back(process))

    @property
    def has_room(self) -> bool:
        return len(self._kept) < self._config().max_warm

    def keep(self, request: ProcessRequest) -> bool:
        """Keep the process for that request from being ended as idle. Return False if there is none."""
        if process := self._find(request, may_share=True):
            process.last_used = time.monotonic()
        return process is not None

    def retire(self, process: AcpProcess, reason: str) -> None:
        """Take a process out of the pool. It is ended once it has no job."""
        if self._kept.pop(process, None):
            self.on_retire()
            log.info("warm %s, pid %s, %s", process.agent.name, process.pid, reason)
        if not process.jobs:
            process.task.cancel()

    def forget_session(self, session_id: str | None, unless_in: AcpProcess | None = None) -> None:
        """Retire each process that remembers a session which is about to go on elsewhere: it would fall behind."""
        for process in [each for each in self._kept if session_id in each.sessions and each is not unless_in]:
            self.retire(process, "holds an outdated session")

    def status(self) -> WarmPool:
        processes = [
            WarmProcess(
                process.agent.name, process.pid, process.jobs, len(process.sessions), round(process.megabytes())
            )
            for process in self._kept
        ]
        return WarmPool(self._config().max_warm, processes)

    async def close(self) -> None:
        await asyncio.gather(*(process.end() for process in self._alive))

    def _find(self, request: ProcessRequest, *, may_share: bool) -> AcpProcess | None:
        for process, theirs in list(self._kept.items()):
            if process.connection.error or process.is_stopped:
                self.retire(process, "has failed")
            elif theirs.key == request.key and not (may_share and theirs.version == request.version):
                self.retire(process, "is outdated")
            elif theirs.key == request.key:
                return process
        return None

    def _start(self, request: ProcessRequest, cap: int) -> AcpProcess:
        """Start a process, and keep it in the pool if there is room or an idle one can make room.

        No job waits for a place: with the pool full of busy processes, the new one serves its job and goes.
        """
        idle = sorted((process for process in self._kept if not process.jobs), key=lambda process: -process.last_used)
        while idle and cap and len(self._kept) >= cap:
            self.retire(idle.pop(), "makes room")
        process = AcpProcess(request.agent, request.acp, request.spec, request.folder)
        if len(self._kept) < cap:
            self._kept[process] = request
        self._alive.add(process)
        process.task.add_done_callback(lambda _: self._on_end(process))
        return process

    def _on_end(self, process: AcpProcess) -> None:
        self._alive.discard(process)
        self.retire(process, "has exited")

    async def _take_back(self, process: AcpProcess) -> None:
        """Clean up after a job, and retire its process if that is no longer fit to keep."""
        if process.jobs == 1:  # another job may still need its own
            await process.remove_job_files()
        if process.connection.error or (process.capabilities is None and process.jobs == 1):
            self.retire(process, "has failed, or never started")
        elif process.megabytes() > self._config().warm_memory_mb:
            self.retire(process, "has grown too large")
        elif (
            process in self._kept and process.jobs == 1 and await process.has_leftover_processes() and process.jobs == 1
        ):
            self.retire(process, "kept a job's process running")
        process.jobs -= 1
        process.last_used = time.monotonic()
        if process not in self._kept and not process.jobs:
            await process.end()
        self._end_the_idle()

    def _end_the_idle(self) -> None:
        if self._idle_check:
            self._idle_check.cancel()
        patience = self._config().warm_idle_minutes * 60
        for process in sorted(self._kept, key=lambda each: each.last_used):
            is_surplus = len(self._kept) > self._config().max_warm  # since an edit
            if not process.jobs and (is_surplus or time.monotonic() - process.last_used >= patience):
                self.retire(process, "is idle")
        if self._kept:
            self._idle_check = asyncio.get_running_loop().call_later(
                min(patience, _IDLE_CHECK_SECONDS), self._end_the_idle
            )


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
