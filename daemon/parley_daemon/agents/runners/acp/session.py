"""One question: a session of its own on a process from the pool."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from parley_daemon.agents.base import Acp, Agent
from parley_daemon.agents.launch.preparation import with_whole_prompt
from parley_daemon.agents.launch.validation import images_refused
from parley_daemon.agents.output.endings import apply_ending
from parley_daemon.agents.output.events import (
    SessionInfo,
    Working,
)
from parley_daemon.agents.output.faults import SessionLost
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.runners.acp.messages import Capabilities, PromptResult, SessionResult
from parley_daemon.agents.runners.acp.pool import Pool, ProcessRequest
from parley_daemon.agents.runners.acp.updates import UpdateReader
from parley_daemon.agents.runners.acp.warm_process import AcpProcess
from parley_daemon.agents.turn import Turn
from parley_daemon.system.tasks import start_logged, uninterrupted
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS

_LOOK_SECONDS = 1
_NEXT_TRY_SECONDS = 600
_FIRST_STEP_SECONDS = 15
_SECOND_STEP_SECONDS = 60  # in case it is the machine that is slow


class _Stalled(Exception):
    """A process did not answer a step before the prompt, so the turn can safely go to another."""


class AcpRunner:
    """Runs turns on the pool's processes, and remembers for a while which CLIs do not speak ACP."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._unsupported_until: dict[bytes, float] = {}
        self._not_ahead_until: dict[bytes, float] = {}

    async def run(self, agent: Agent, acp: Acp, turn: Turn, reply: Reply) -> bool:
        """Run a turn over ACP, and return True.

        Return False, with nothing asked, if the CLI does not speak ACP and can also be run one-shot.
        """
        request, texts = await asyncio.to_thread(
            lambda: (self._pool.request_for(agent, acp, turn), acp.prompt(with_whole_prompt(agent, turn)))
        )
        if time.monotonic() < self._unsupported_until.get(request.key + request.version, 0):
            return False
        try:
            return await self._ask(request, turn, texts, reply, _FIRST_STEP_SECONDS)
        except _Stalled:
            request = await asyncio.to_thread(self._pool.request_for, agent, acp, turn)
        try:
            return await self._ask(request, turn, texts, reply, _SECOND_STEP_SECONDS)
        except _Stalled:
            message = f"{agent.name} did not open a session within {_SECOND_STEP_SECONDS} s, in a new process either."
            cure = f"Run it by hand to see what it waits for. {agent.login_hint}"
            raise ParleyError.failure(Code.UNAVAILABLE, f"{message} {reply.last_printed()}".strip(), cure) from None

    async def start_ahead(self, agent: Agent, acp: Acp, turn: Turn) -> None:
        """Start the process for such a turn, unless the pool has it. A CLI that fails to start is left for a while."""
        request = await asyncio.to_thread(self._pool.request_for, agent, acp, turn)
        name = request.key + request.version
        if time.monotonic() < max(self._unsupported_until.get(name, 0), self._not_ahead_until.get(name, 0)):
            return
        if self._pool.keep(request) or not self._pool.has_room:
            return
        self._not_ahead_until[name] = time.monotonic() + _NEXT_TRY_SECONDS
        async with self._pool.lease(request, None) as process:
            if await process.ready():
                await _Session(self._pool, process, turn, Reply()).warm_up()
                del self._not_ahead_until[name]

    async def _ask(
        self, request: ProcessRequest, turn: Turn, texts: list[str], reply: Reply, step_seconds: float
    ) -> bool:
        async with self._pool.lease(request, turn.resume) as process:
            reply.last_printed = process.connection.stderr.last_lines
            if not await process.ready() and request.agent.one_shot:
                self._unsupported_until[request.key + request.version] = time.monotonic() + _NEXT_TRY_SECONDS
                return False
            try:
                await _Session(self._pool, process, turn, reply).ask(texts, step_seconds)
            except ParleyError as error:
                if error.code == Code.AUTHENTICATION:  # it read its log-in when it started
                    self._pool.retire(process, "is not logged in")
                raise
        return True


class _Session:
    def __init__(self, pool: Pool, process: AcpProcess, turn: Turn, reply: Reply) -> None:
        self._pool = pool
        self._process = process
        self._agent = process.agent
        self._acp = process.acp
        self._connection = process.connection
        self._capabilities = process.capabilities or Capabilities()
        self._turn = turn
        self._reply = reply
        self._reader = UpdateReader(process.agent, process.acp, turn, reply)
        self._session_id: str | None = None

    async def warm_up(self) -> None:
        """Open a session and ask nothing, since a process loads much of itself only for its first session."""
        with contextlib.suppress(_Stalled):
            async with self._process.opening, self._deadline(_SECOND_STEP_SECONDS):
                await self._open()

    async def ask(self, texts: list[str], step_seconds: float) -> None:
        """Open the session, send the prompt, and wait for the whole answer.

        Raises `_Stalled` if a step before the prompt takes longer than `step_seconds`.
        """
        if self._turn.images and not self._capabilities.prompt_capabilities.image:
            raise images_refused(self._agent, self._turn)
        # One at a time: gemini's sessions contend for a lock file, and back off from it for up to a minute.
        async with self._process.opening, self._deadline(step_seconds):
            session = await self._open()
        session_id = self._session_id = self._turn.resume or session.session_id
        if self._capabilities.load_session:
            self._reply.add(SessionInfo(session_id=session_id))
        self._connection.readers[session_id] = self._reader  # only now: loading replays the old turns as updates
        watching = start_logged(self._watch_for_failed_calls(session_id))
        try:
            async with self._deadline(step_seconds):
                await self._configure(session)
            self._reply.add(Working())
            prompt = [{"type": "text", "text": text} for text in texts]
            prompt += [
                {"type": "image", "mimeType": each.media_type, "data": each.base64} for each in self._turn.images
            ]
            self._reader.raise_if_failed(
                self._process.parse(await self._call("session/prompt", prompt=prompt), PromptResult)
            )
            if self._acp.ending:
                ending = await asyncio.to_thread(self._acp.ending, self._turn, self._process.folder, self._reply)
                apply_ending(ending, self._reply, self._agent.fault)
        finally:
            watching.cancel()
            self._connection.readers.pop(session_id, None)
            self._process.sessions.append(session_id)
            if self._capabilities.session_capabilities.close is not None:
                self._connection.request("session/close", {"sessionId": session_id})

    async def _watch_for_failed_calls(self, session_id: str) -> None:
        seen: set[Path] = set()
        while find := self._acp.failed_calls:
            await asyncio.sleep(_LOOK_SECONDS)
            errors = await asyncio.to_thread(find, self._process.folder, session_id, seen)
            if errors and len(self._connection.readers) > 1:  # else its stderr has told of them
                self._reader.on_failed_call(errors[-1])

    @contextlib.asynccontextmanager
    async def _deadline(self, seconds: float) -> AsyncIterator[None]:
        if self._process.has_stalled:
            raise _Stalled
        try:
            async with asyncio.timeout(seconds) as self._step:
                yield
        except TimeoutError:
            self._process.has_stalled = True
            self._pool.retire(self._process, "has stopped answering")
            raise _Stalled from None

    async def _open(self) -> SessionResult:
        place = {"cwd": str(self._turn.cwd), "mcpServers": []}
        if self._turn.resume is None:
            return self._process.parse(await self._call("session/new", **place), SessionResult)
        try:
            return self._process.parse(
                await self._call("session/load", sessionId=self._turn.resume, **place), SessionResult
            )
        except ParleyError as error:
            if error.code != Code.EXECUTION:
                raise
            raise SessionLost(error.code, error.message, error.data) from None

    async def _configure(self, session: SessionResult) -> None:
        option = session.model_option
        model = self._turn.model
        current = str(option.current_value) if option else session.models and session.models.current_model_id
        self._reply.add(SessionInfo(model or self._acp.model_name(current or "")))
        if model and not self._acp.takes_model_at_start:
            if option:
                await self._call("session/set_config_option", configId=option.id, value=model)
            else:
                await self._call("session/set_model", modelId=model)
        if mode := self._acp.modes.get(self._turn.access):
            await self._call("session/set_mode", modeId=mode)

    async def _call(self, method: str, **params: object) -> Any:
        about = {} if self._session_id is None else {"sessionId": self._session_id}
        answer = self._connection.request(method, about | params)
        gave_up = self._reader.gave_up
        try:
            await asyncio.wait([answer, gave_up], return_when=asyncio.FIRST_COMPLETED)
            if gave_up.done():
                raise gave_up.result()
            return answer.result()
        finally:
            if not answer.done() and not self._step.expired():
                await uninterrupted(self._withdraw(answer))

    async def _withdraw(self, answer: asyncio.Future[Any]) -> None:
        """Cancel a request that is under way, and retire the process if it does not stop."""
        self._reader.give_up(self._agent.fault("was cancelled.", Code.CANCELLED))  # nothing more is permitted
        if self._session_id is not None:
            self._connection.notify("session/cancel", {"sessionId": self._session_id})
        await asyncio.wait([answer], timeout=LIMITS.kill_seconds)
        if not answer.done():
            self._pool.retire(self._process, "ignored a cancel")
