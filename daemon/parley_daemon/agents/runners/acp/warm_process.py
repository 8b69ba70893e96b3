"""One agent process, from its start to the removal of its folder."""

import asyncio
import contextlib
import time
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from parley_daemon.agents.base import Acp, Agent
from parley_daemon.agents.runners.acp.connection import AcpConnection
from parley_daemon.agents.runners.acp.messages import Capabilities, InitializeResult
from parley_daemon.agents.runners.process import ProcessSpec, agent_process
from parley_daemon.system.disk.files import private_folder
from parley_daemon.system.log import explain
from parley_daemon.system.processes.children import describe_exit
from parley_daemon.system.processes.family import ProcessFamily, running_pids
from parley_daemon.system.processes.tree import ProcessTree
from parley_daemon.system.tasks import start_logged
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import MIB
from parley_protocol.release import VERSION

T = TypeVar("T")

_START_SECONDS = 30
_HELLO = {"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": {"name": "parley", "version": VERSION}}


class AcpProcess:
    """An agent's process that speaks ACP. It starts with this object, and lives as long as `task` does."""

    def __init__(self, agent: Agent, acp: Acp, spec: ProcessSpec, folder: Path) -> None:
        self.agent = agent
        self.acp = acp
        self.folder = folder
        self.connection = AcpConnection(agent.fault, acp)
        self.capabilities: Capabilities | None = None
        self.pid: int | None = None
        self.jobs = 0
        self.opening = asyncio.Lock()
        self.has_stalled = False
        self.sessions: list[str] = []
        self.last_used = time.monotonic()
        self._family = ProcessFamily()
        self._before_work: set[int] = set()
        self._settled = asyncio.Event()
        self.task = start_logged(self._run(spec))

    async def ready(self) -> bool:
        """Wait for the process to start, and return whether it speaks ACP. If not, `connection.error` says why."""
        await self._settled.wait()
        return self.capabilities is not None

    def parse(self, result: Any, kind: type[T]) -> T:
        try:
            return msgspec.convert(result or {}, kind)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise self.agent.fault(f"sent a reply that is not ACP: {error}.", Code.EXECUTION) from None

    @property
    def is_stopped(self) -> bool:
        """Whether SIGSTOP or a debugger has stopped the process, or one that it started with."""
        return self._family.is_stopped

    def megabytes(self) -> float:
        return self._family.resident_bytes() / MIB

    def note_processes(self) -> None:
        """Record which processes exist before a job begins."""
        self._before_work = running_pids()

    async def has_leftover_processes(self) -> bool:
        """Return whether a process that this one has started since `note_processes` is still there a moment later."""
        for pause in (0, 0.05, 0.2):
            await asyncio.sleep(pause)
            tree = ProcessTree(self.folder, self._before_work, leader=self.pid)
            if self._family.includes(await tree.members()):
                return False
        return True

    async def remove_job_files(self) -> None:
        """Remove the files about its jobs that the process has left, which may hold their prompts."""

        def remove(pattern: str) -> None:
            for path in (self.folder / "tmp").glob(pattern):
                with contextlib.suppress(OSError):
                    path.unlink()

        for pattern in self.acp.job_files:
            await asyncio.to_thread(remove, pattern)

    async def end(self) -> None:
        self.task.cancel()
        await asyncio.wait([self.task])

    async def _run(self, spec: ProcessSpec) -> None:
        error = ParleyError.failure(Code.INTERRUPTED, f"{self.agent.name}: its process was ended.", "Ask again.")
        try:
            async with (
                private_folder(self.folder),
                self.connection.pipes() as stdio,
                agent_process(self.agent, spec, self.folder, stdio) as child,
            ):
                await self._supervise(child)
        except Exception as exception:
            error = explain(exception)
        finally:
            self.connection.fail(error)
            self._settled.set()

    async def _supervise(self, child: asyncio.subprocess.Process) -> None:
        self.pid = child.pid
        greeting = start_logged(self._initialize())
        try:
            exit_code = await child.wait()
        finally:
            greeting.cancel()
        await asyncio.sleep(0.02)  # its last words are still in the pipes
        self.connection.stderr.feed(b"\n")
        self.connection.fail(self.agent.fault(f"{describe_exit(exit_code)}. {self.connection.stderr}"))

    async def _initialize(self) -> None:
        try:
            async with asyncio.timeout(_START_SECONDS):
                greeting = self.parse(await self.connection.request("initialize", _HELLO), InitializeResult)
            if greeting.protocol_version != _HELLO["protocolVersion"]:
                raise self.agent.fault(f"speaks ACP version {greeting.protocol_version}, not 1.", Code.EXECUTION)
            self._family = ProcessFamily(self.pid)
            self.note_processes()
            self.capabilities = greeting.agent_capabilities
        except TimeoutError:
            cure = "Check that `command` and `extra_args` start it in ACP mode."
            message = f"{self.agent.name} did not answer as an ACP agent within {_START_SECONDS} s."
            self.connection.fail(ParleyError.failure(Code.EXECUTION, message, cure))
        except ParleyError as error:
            self.connection.fail(error)
        self._settled.set()
