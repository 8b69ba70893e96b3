"""One question: a session of its own on a process from the pool."""

import asyncio
import time
from typing import Any

from parley_daemon.agents.acp.listener import Listener
from parley_daemon.agents.acp.messages import Capabilities, Ending, Session
from parley_daemon.agents.acp.pool import Pool
from parley_daemon.agents.acp.worker import Worker
from parley_daemon.agents.base import AcpAgent, OneShotAgent, Turn
from parley_daemon.agents.reply import Reply
from parley_daemon.processes import uninterrupted
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS

_NEXT_TRY_SECONDS = 600


class AcpDriver:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._mute_until: dict[bytes, float] = {}

    async def run(self, agent: AcpAgent, turn: Turn, reply: Reply) -> bool:
        """False, with nothing asked, when a CLI that can also be run once does not speak ACP."""
        order, texts = await asyncio.to_thread(lambda: (self._pool.order(agent, turn), agent.acp_prompt(turn)))
        if time.monotonic() < self._mute_until.get(order.key + order.edition, 0):
            return False
        async with self._pool.lease(agent, order, turn.resume) as worker:
            if not await worker.ready() and isinstance(agent, OneShotAgent):
                self._mute_until[order.key + order.edition] = time.monotonic() + _NEXT_TRY_SECONDS
                return False
            try:
                await _Question(self._pool, worker, turn, reply).ask(texts)
            except ParleyError as error:
                if error.code == Code.AUTHENTICATION:  # it read its log-in when it started
                    self._pool.retire(worker, "is not logged in")
                raise
        return True


class _Question:
    def __init__(self, pool: Pool, worker: Worker, turn: Turn, reply: Reply) -> None:
        self._pool = pool
        self._worker = worker
        self._agent = worker.agent
        self._connection = worker.connection
        self._capabilities = worker.capabilities or Capabilities()
        self._turn = turn
        self._reply = reply
        self._listener = Listener(worker.agent, turn, reply)
        self._session_id: str | None = None

    async def ask(self, texts: list[str]) -> None:
        session = await self._open()
        session_id = self._session_id = self._turn.resume or session.session_id
        if self._capabilities.load_session:
            self._reply.session_id = session_id
        self._connection.listeners[session_id] = self._listener  # only now: loading replays the old turns as updates
        try:
            await self._configure(session)
            self._reply.working("thinking")
            prompt = [{"type": "text", "text": text} for text in texts]
            self._listener.judge(self._worker.parse(await self._call("session/prompt", prompt=prompt), Ending))
        finally:
            self._connection.listeners.pop(session_id, None)
            self._worker.sessions.append(session_id)
            if self._capabilities.session_capabilities.close is not None:
                self._connection.request("session/close", {"sessionId": session_id})

    async def _open(self) -> Session:
        place = {"cwd": str(self._turn.cwd), "mcpServers": []}
        if self._turn.resume is None:
            return self._worker.parse(await self._call("session/new", **place), Session)
        try:
            return self._worker.parse(await self._call("session/load", sessionId=self._turn.resume, **place), Session)
        except ParleyError as error:
            if error.code != Code.EXECUTION:
                raise
            raise self._agent.fault(f"no saved session found. {error}", Code.EXECUTION) from None

    async def _configure(self, session: Session) -> None:
        option, model = session.model_option, self._turn.model
        current = str(option.current_value) if option else session.models and session.models.current_model_id
        self._reply.model = model or self._agent.model_name(current or "") or None
        if model and not self._agent.takes_model_at_start:
            if option:
                await self._call("session/set_config_option", configId=option.id, value=model)
            else:
                await self._call("session/set_model", modelId=model)
        if mode := self._agent.modes.get(self._turn.access):
            await self._call("session/set_mode", modeId=mode)

    async def _call(self, method: str, **params: object) -> Any:
        about = {} if self._session_id is None else {"sessionId": self._session_id}
        answer, gave_up = self._connection.request(method, about | params), self._listener.gave_up
        try:
            await asyncio.wait([answer, gave_up], return_when=asyncio.FIRST_COMPLETED)
            if gave_up.done():
                raise gave_up.result()
            return answer.result()
        finally:
            if not answer.done():
                await uninterrupted(self._withdraw(answer))

    async def _withdraw(self, answer: asyncio.Future[Any]) -> None:
        self._listener.give_up(self._agent.fault("was cancelled.", Code.CANCELLED))  # nothing more is permitted
        if self._session_id is not None:
            self._connection.notify("session/cancel", {"sessionId": self._session_id})
        await asyncio.wait([answer], timeout=LIMITS.kill_seconds)
        if not answer.done():
            self._pool.retire(self._worker, "ignored a cancel")
