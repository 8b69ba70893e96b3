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

from parley_daemon.agents.accounts import without_window
from parley_daemon.agents.acp.worker import Start, Worker
from parley_daemon.agents.base import AcpAgent, Turn
from parley_daemon.agents.versions import fingerprint
from parley_daemon.files import unused_folder
from parley_daemon.log import log
from parley_daemon.processes import uninterrupted
from parley_protocol.config import Config
from parley_protocol.daemon import WarmPool, WarmProcess

_LONGEST_NAP = 30.0


class Order(NamedTuple):
    """`key` tells processes apart. `edition` changes with the CLI or its settings, which outdates a process."""

    key: bytes
    edition: bytes
    start: Start
    folder: Path


class Pool:
    def __init__(self, runs: Path, config: Callable[[], Config]) -> None:
        self._runs = runs
        self._config = config
        self._kept: dict[Worker, Order] = {}
        self._alive: set[Worker] = set()
        self._idle_check: asyncio.TimerHandle | None = None

    def order(self, agent: AcpAgent, turn: Turn) -> Order:
        """Reads the disk, so it is run in a thread."""
        executable, folder = agent.executable(turn.env), unused_folder(self._runs, "warm")
        cwd = None if agent.serves_any_folder else turn.cwd
        env = without_window(turn.env) | {name: turn.env[name] for name in agent.config.env_vars if name in turn.env}
        start = Start(executable, agent.acp_launch(turn, folder), env, cwd)
        fixed = agent.name, executable, start.launch, sorted(start.env.items()), cwd, turn.access
        settings = [path.read_bytes() if path.is_file() else None for path in agent.settings_files(turn)]
        key = _digest(ascii(fixed).replace(folder.name, ""))
        return Order(key, _digest(ascii((fingerprint(executable), settings))), start, folder)

    @contextlib.asynccontextmanager
    async def lease(self, agent: AcpAgent, order: Order, resume: str | None) -> AsyncIterator[Worker]:
        cap = self._config().max_warm if agent.config.warm else 0
        worker = self._find(order, may_share=cap > 0) or self._start(agent, order, cap)
        self.forget_session(resume, unless_in=worker)
        if not worker.jobs:
            worker.note_processes()
        worker.jobs += 1
        if len(worker.sessions) + worker.jobs >= self._config().warm_sessions:
            self.retire(worker, "has had its share of sessions")
        try:
            yield worker
        finally:
            await uninterrupted(self._take_back(worker))

    def retire(self, worker: Worker, reason: str) -> None:
        if self._kept.pop(worker, None):
            log.info("warm %s, pid %s, %s", worker.agent.name, worker.pid, reason)
        if not worker.jobs:
            worker.life.cancel()

    def forget_session(self, session_id: str | None, unless_in: Worker | None = None) -> None:
        """A session is about to go on elsewhere, so a process that remembers it would be a turn behind."""
        for worker in [each for each in self._kept if session_id in each.sessions and each is not unless_in]:
            self.retire(worker, "holds an outdated session")

    def status(self) -> WarmPool:
        processes = [
            WarmProcess(worker.agent.name, worker.pid, worker.jobs, len(worker.sessions), round(worker.megabytes()))
            for worker in self._kept
        ]
        return WarmPool(self._config().max_warm, processes)

    async def close(self) -> None:
        await asyncio.gather(*(worker.end() for worker in self._alive))

    def _find(self, order: Order, *, may_share: bool) -> Worker | None:
        for worker, theirs in list(self._kept.items()):
            if worker.connection.error:
                self.retire(worker, "has failed")
            elif theirs.key == order.key and not (may_share and theirs.edition == order.edition):
                self.retire(worker, "is outdated")
            elif theirs.key == order.key:
                return worker
        return None

    def _start(self, agent: AcpAgent, order: Order, cap: int) -> Worker:
        """With the pool full of busy processes, the new one serves its job and goes. No job waits for a place."""
        idle = sorted((worker for worker in self._kept if not worker.jobs), key=lambda worker: -worker.last_used)
        while idle and cap and len(self._kept) >= cap:
            self.retire(idle.pop(), "makes room")
        worker = Worker(agent, order.start, order.folder)
        if len(self._kept) < cap:
            self._kept[worker] = order
        self._alive.add(worker)
        worker.life.add_done_callback(lambda _: self._on_end(worker))
        return worker

    def _on_end(self, worker: Worker) -> None:
        self._alive.discard(worker)
        self.retire(worker, "has exited")

    async def _take_back(self, worker: Worker) -> None:
        worker.remove_reports()
        if worker.connection.error or (worker.capabilities is None and worker.jobs == 1):
            self.retire(worker, "has failed, or never started")
        elif worker.megabytes() > self._config().warm_memory_mb:
            self.retire(worker, "has grown too large")
        elif worker in self._kept and worker.jobs == 1 and await worker.has_strays() and worker.jobs == 1:
            self.retire(worker, "kept a job's process running")
        worker.jobs -= 1
        worker.last_used = time.monotonic()
        if worker not in self._kept and not worker.jobs:
            await worker.end()
        self._end_the_idle()

    def _end_the_idle(self) -> None:
        if self._idle_check:
            self._idle_check.cancel()
        patience = self._config().warm_idle_minutes * 60
        for worker in sorted(self._kept, key=lambda each: each.last_used):
            is_surplus = len(self._kept) > self._config().max_warm  # since an edit
            if not worker.jobs and (is_surplus or time.monotonic() - worker.last_used >= patience):
                self.retire(worker, "is idle")
        if self._kept:
            self._idle_check = asyncio.get_running_loop().call_later(min(patience, _LONGEST_NAP), self._end_the_idle)


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
