"""The client for asyncio programs."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from parley.link import Link
from parley.startup import join
from parley_protocol import methods
from parley_protocol.agents import AgentList, Answer, ListParams, RunParams
from parley_protocol.gemini import (
    AutoConsult,
    AutoConsultParams,
    Consultation,
    ConsultParams,
    GeminiStatus,
    StatusParams,
)
from parley_protocol.handshake import Access, ClientHello, ProtocolRange, ServerHello, Software
from parley_protocol.home import Home
from parley_protocol.methods import Method, P, R
from parley_protocol.release import VERSION
from parley_protocol.versions import CAPABILITIES, PROTOCOLS

Folder = str | os.PathLike[str]


class AsyncClient:
    """Connects on first use, starts the daemon if there is none, and connects anew after it restarts.

    Jobs run with `env` (default: this process's). `max_access` and `roots` are limits that the client sets
    on itself, for the daemon to enforce. Every failure is a `ParleyError`.
    """

    def __init__(
        self,
        *,
        home: Folder | None = None,
        env: Mapping[str, str] | None = None,
        max_access: Access = "write",
        roots: Sequence[Folder] | None = None,
        autostart: bool = True,
        name: str = "parley-python",
    ) -> None:
        self._home = Home(home)
        self._autostart = autostart
        self._hello = ClientHello(
            client=Software(name, VERSION),
            protocol=ProtocolRange(PROTOCOLS[0], PROTOCOLS[-1]),
            capabilities=dict.fromkeys(CAPABILITIES, "1.0.0"),
            env=dict(os.environ if env is None else env),
            max_access=max_access,
            roots=None if roots is None else [_absolute(root) for root in roots],
        )
        self._connecting = asyncio.Lock()
        self._joined: tuple[Link, ServerHello] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    async def connect(self) -> ServerHello:
        """What was negotiated. Other methods call this as needed."""
        return (await self._join())[1]

    async def close(self) -> None:
        if self._joined:
            await self._joined[0].close()

    async def call(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        """Any method of the protocol, with plain JSON values in and out."""
        link, _ = await self._join()
        return await link.call(method, dict(params or {}))

    async def agents(self, *, check_auth: bool = False) -> AgentList:
        return await self._request(methods.AGENTS_LIST, ListParams(check_auth))

    async def ask(
        self,
        prompt: str,
        *,
        agent: str | None = None,
        cwd: Folder | None = ".",
        model: str | None = None,
        system_prompt: str | None = None,
        timeout: float | None = None,
        access: Access = "read",
        skip_git_repo_check: bool = True,
    ) -> Answer:
        """With `cwd=None` the agent works in an empty folder."""
        params = RunParams(
            agent=agent,
            prompt=prompt,
            cwd=_folder(cwd),
            model=model,
            system_prompt=system_prompt,
            timeout=timeout,
            access=access,
            skip_git_repo_check=skip_git_repo_check,
        )
        return await self._request(methods.AGENTS_RUN, params)

    async def consult(
        self,
        query: str,
        *,
        context: str = "",
        comparison_mode: bool = True,
        force_consult: bool = False,
        cwd: Folder | None = ".",
    ) -> Consultation:
        params = ConsultParams(query, context, comparison_mode, force_consult, _folder(cwd))
        return await self._request(methods.GEMINI_CONSULT, params)

    async def gemini_status(self, *, cwd: Folder | None = ".") -> GeminiStatus:
        return await self._request(methods.GEMINI_STATUS, StatusParams(_folder(cwd)))

    async def set_auto_consult(self, enable: bool | None = None, *, cwd: Folder | None = ".") -> AutoConsult:
        return await self._request(methods.GEMINI_SET_AUTO_CONSULT, AutoConsultParams(enable, _folder(cwd)))

    async def _request(self, method: Method[P, R], params: P) -> R:
        link, _ = await self._join()
        return await link.request(method, params)

    async def _join(self) -> tuple[Link, ServerHello]:
        async with self._connecting:
            if self._joined is None or not self._joined[0].is_open:
                self._joined = await join(self._home, self._hello, autostart=self._autostart)
            return self._joined


def _absolute(folder: Folder) -> str:
    return str(Path(folder).absolute())


def _folder(cwd: Folder | None) -> str | None:
    return None if cwd is None else _absolute(cwd)
