"""Each session's worker: started on first use, replaced when it dies, and ended with the session."""

import asyncio
import contextlib
import sys
import time
from collections.abc import Callable
from pathlib import Path

from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.features.repl.kernel import MOST_BYTES, Kernel
from parley_daemon.system.disk.files import unused_folder
from parley_daemon.system.environment import child_environment
from parley_daemon.system.programs import find_program
from parley_daemon.system.tasks import BackgroundTasks, uninterrupted
from parley_protocol.code import CodeParams, Execution
from parley_protocol.codec import repair
from parley_protocol.errors import Code, ParleyError

_PYTHON = ("python", "python3", "py")


class _ReplSession:
    """One session's Python process, and the lock that lets it run one piece of code at a time."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.kernel: Kernel | None = None
        self.parts = contextlib.AsyncExitStack()

    async def end_kernel(self) -> None:
        self.kernel = None
        await uninterrupted(self.parts.aclose())


class ReplService:
    """Answers `execute_code`."""

    def __init__(self, settings: SettingsFile, runs: Path) -> None:
        self._settings = settings
        self._runs = runs
        self._open: dict[str, _ReplSession] = {}
        self._closing = BackgroundTasks()

    @property
    def in_use(self) -> bool:
        return bool(self._open)

    async def execute(
        self, caller: Caller, request: CodeParams, on_start: Callable[[Callable[[], object]], None]
    ) -> Execution:
        """Run a piece of code in the session's Python process, which is started if there is none.

        `on_start` is called with a function that interrupts the code.
        """
        caller.check_unlimited("execute_code", self._settings.read().config.extra_tools)
        if request.language.strip().lower() not in _PYTHON:
            raise ParleyError.invalid_params(
                f"the language {request.language[:100]!r} is not supported; only python is."
            )
        cwd = None if request.cwd is None else caller.folder(request.cwd)
        session = self._open.setdefault(caller.id, _ReplSession())
        async with session.lock:
            notes = []
            if session.kernel and (exit_message := session.kernel.exit_message):
                notes.append(f"{exit_message} since the last call, so this ran in a new one.\n")
                await session.end_kernel()
            kernel = session.kernel or await self._start(session, caller, cwd)

            loop = asyncio.get_running_loop()
            started = time.monotonic()
            stop: asyncio.Future[None] = loop.create_future()
            timer = loop.call_later(request.timeout, stop.cancel)
            on_start(stop.cancel)
            try:
                outcome = await kernel.run(repair(request.code), cwd, stop)
            finally:
                timer.cancel()
            duration = time.monotonic() - started
            stdout, out_cut = kernel.stdout.take()
            stderr, err_cut = kernel.stderr.take()
            if outcome is None:
                notes.append(
                    f"{kernel.exit_message or 'The Python worker would not be interrupted'}; its variables are gone.\n"
                )
                await session.end_kernel()
        value = (outcome or {}).get("value")
        succeeded = bool(outcome and outcome["success"])
        return Execution(
            success=succeeded and not stop.done(),
            stdout=stdout,
            stderr="".join((stderr, (outcome or {}).get("error", ""), *notes)),
            value=value and value[:MOST_BYTES],
            duration=duration,
            truncated=out_cut or err_cut or len(value or "") > MOST_BYTES,
            timed_out=stop.done() and duration >= request.timeout - 0.01,
            state_lost=bool(notes),
        )

    def forget(self, session_id: str) -> None:
        """End a session's Python process in the background, once any code that it is running has ended."""

        async def end(session: _ReplSession) -> None:
            async with session.lock:
                await session.end_kernel()

        if session := self._open.pop(session_id, None):
            self._closing.start(end(session))

    async def close(self) -> None:
        await asyncio.gather(self._closing.join(), *(session.end_kernel() for session in self._open.values()))

    async def _start(self, session: _ReplSession, caller: Caller, cwd: Path | None) -> Kernel:
        env = child_environment(caller.env, env_vars={}, depth=caller.depth + 1, cwd=cwd)
        wanted = self._settings.read().config.python
        python = sys.executable if wanted is None else find_program(wanted, env)
        if python is None:
            message = f"The interpreter {wanted!r} was not found."
            raise ParleyError.failure(Code.CLI_NOT_FOUND, message, "Correct `python` in config.toml.")
        kernel = Kernel()
        await session.parts.enter_async_context(kernel.running(python, env, unused_folder(self._runs, "code")))
        session.kernel = kernel
        return kernel
