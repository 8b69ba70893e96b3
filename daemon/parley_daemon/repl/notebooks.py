"""Each session's worker: started on first use, replaced when it dies, and ended with the session."""

import asyncio
import contextlib
import sys
import time
from collections.abc import Callable
from pathlib import Path

from parley_daemon.caller import Caller
from parley_daemon.environment import child_environment, find_program
from parley_daemon.files import unused_folder
from parley_daemon.processes import uninterrupted
from parley_daemon.repl.kernel import MOST_BYTES, Kernel
from parley_daemon.settings import SettingsFile
from parley_protocol.code import CodeParams, Execution
from parley_protocol.codec import repair
from parley_protocol.errors import Code, ParleyError

_PYTHON = ("python", "python3", "py")


class _Notebook:
    def __init__(self) -> None:
        self.turn = asyncio.Lock()
        self.kernel: Kernel | None = None
        self.parts = contextlib.AsyncExitStack()

    async def end_kernel(self) -> None:
        self.kernel = None
        await uninterrupted(self.parts.aclose())


class Notebooks:
    def __init__(self, settings: SettingsFile, runs: Path) -> None:
        self._settings = settings
        self._runs = runs
        self._open: dict[str, _Notebook] = {}
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def in_use(self) -> bool:
        return bool(self._open)

    async def execute(
        self, caller: Caller, request: CodeParams, on_start: Callable[[Callable[[], object]], None]
    ) -> Execution:
        """`on_start` is handed the way to interrupt this piece of code."""
        caller.check_unlimited("execute_code", self._settings.read().config.extra_tools)
        if request.language.strip().lower() not in _PYTHON:
            raise ParleyError.invalid_params(
                f"the language {request.language[:100]!r} is not supported; only python is."
            )
        cwd = None if request.cwd is None else caller.folder(request.cwd)
        notebook = self._open.setdefault(caller.id, _Notebook())
        async with notebook.turn:
            notes = []
            if notebook.kernel and (death := notebook.kernel.death):
                notes.append(f"{death} since the last call, so this ran in a new one.\n")
                await notebook.end_kernel()
            kernel = notebook.kernel or await self._start(notebook, caller)

            loop, started = asyncio.get_running_loop(), time.monotonic()
            stop: asyncio.Future[None] = loop.create_future()
            timer = loop.call_later(request.timeout, stop.cancel)
            on_start(stop.cancel)
            try:
                outcome = await kernel.run(repair(request.code), cwd, stop)
            finally:
                timer.cancel()
            duration = time.monotonic() - started
            (stdout, out_cut), (stderr, err_cut) = kernel.stdout.take(), kernel.stderr.take()
            if outcome is None:
                notes.append(
                    f"{kernel.death or 'The Python worker would not be interrupted'}; its variables are gone.\n"
                )
                await notebook.end_kernel()
        value, succeeded = (outcome or {}).get("value"), bool(outcome and outcome["success"])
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
        async def end(notebook: _Notebook) -> None:
            async with notebook.turn:
                await notebook.end_kernel()

        if notebook := self._open.pop(session_id, None):
            task = asyncio.create_task(end(notebook))
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)

    async def close(self) -> None:
        await asyncio.gather(*self._closing, *(notebook.end_kernel() for notebook in self._open.values()))

    async def _start(self, notebook: _Notebook, caller: Caller) -> Kernel:
        env, wanted = child_environment(caller.env, {}, caller.depth + 1), self._settings.read().config.python
        python = sys.executable if wanted is None else find_program(wanted, env)
        if python is None:
            message = f"The interpreter {wanted!r} was not found."
            raise ParleyError.failure(Code.CLI_NOT_FOUND, message, "Correct `python` in config.toml.")
        kernel = Kernel()
        await notebook.parts.enter_async_context(kernel.running(python, env, unused_folder(self._runs, "code")))
        notebook.kernel = kernel
        return kernel
