"""The MCP methods, in both eras: `server/discover` from 2026-07-28, and `initialize` before it."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from msgspec import UNSET

from parley_common.config import Config
from parley_mcp import consent
from parley_mcp.catalog import INSTRUCTIONS, TOOLS
from parley_mcp.hosts import ProgressReporter, wait_limits_of
from parley_mcp.roots import ROOTS_REQUEST, Roots, folders_in
from parley_mcp.scope import Scope
from parley_mcp.tool import Context, Json
from parley_protocol import codec
from parley_protocol.envelope import ErrorObject, Request, RequestId, Response, read_request, salvage_id
from parley_protocol.errors import Code, ParleyError, did_you_mean
from parley_protocol.framing import Frame
from parley_protocol.release import VERSION

MODERN = "2026-07-28"
LEGACY = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")

_UNSUPPORTED_VERSION = -32022
_META = "io.modelcontextprotocol/"
_IDENTITY = {"name": "parley", "version": VERSION}
_CAPABILITIES = {"capabilities": {"tools": {}}, "instructions": INSTRUCTIONS}
_CACHE = {"ttlMs": 60_000, "cacheScope": "private"}


class Server:
    """Answers one host's messages, each in a task of its own."""

    def __init__(self, scope: Scope, send: Callable[[object], None]) -> None:
        self._scope = scope
        self._send = send
        self._running: dict[RequestId, asyncio.Task[Any] | None] = {}
        self._host_name = ""
        self._host_capabilities: Json = {}
        self._roots = Roots(scope, send)
        self._questions = consent.Requests(send)
        self._warming: asyncio.Task[None] | None = None
        self.pending: set[asyncio.Task[None]] = set()

    def receive(self, frame: Frame) -> None:
        """Start answering one line from the host."""
        task = asyncio.create_task(self._serve(frame))
        self.pending.add(task)
        task.add_done_callback(self.pending.discard)

    async def _serve(self, frame: Frame) -> None:
        reply: object
        try:
            if isinstance(frame, ParleyError):
                raise frame
            message = codec.decode(frame)
        except ParleyError as error:
            reply = _error_response(None, error)
        else:
            if isinstance(message, list) and message:  # 2025-03-26 has batches
                reply = [each for each in await asyncio.gather(*map(self._answer, message)) if each]
            else:
                reply = await self._answer(message)
        if reply:
            self._send(reply)

    async def _answer(self, item: Any) -> object:
        """Return the response to one message, or None for a notification, a response or a cancelled request."""
        try:
            request = read_request(item)
        except ParleyError as error:
            if isinstance(item, dict) and ("result" in item or "error" in item):
                self._roots.on_response(item)
                self._questions.on_response(item)
                return None
            return _error_response(salvage_id(item), error)
        params = _as_object(request.params)
        if request.id is UNSET:
            if request.method == "notifications/cancelled":
                self._cancel(salvage_id({"id": params.get("requestId")}))
            elif request.method in ("notifications/initialized", "notifications/roots/list_changed"):
                self._roots.ask()
            return None
        self._running[request.id] = asyncio.current_task()
        try:
            return Response("2.0", request.id, await self._result(request, params))
        except asyncio.CancelledError:
            return None  # nothing is sent for a cancelled request
        except ParleyError as error:
            return Response.failed(request.id, error)
        except Exception as error:
            return Response.failed(
                request.id, ParleyError(Code.INTERNAL_ERROR, f"Internal error: {type(error).__name__}")
            )
        finally:
            self._running.pop(request.id, None)

    def _cancel(self, request_id: RequestId) -> None:
        if task := self._running.pop(request_id, None):
            task.cancel()

    async def _result(self, request: Request, params: Json) -> Json:
        """Carry out one MCP request, and return its result in the form of the revision that it names."""
        meta = _as_object(params.get("_meta"))
        revision = meta.get(f"{_META}protocolVersion")
        if revision not in (None, MODERN, *LEGACY):
            data = {"supported": [MODERN, *LEGACY], "requested": str(revision)}
            raise ParleyError(_UNSUPPORTED_VERSION, "Unsupported protocol version", data)
        modern = revision == MODERN or request.method == "server/discover"
        capabilities = _as_object(meta.get(f"{_META}clientCapabilities")) if modern else self._host_capabilities
        responses = _as_object(params.get("inputResponses"))
        can_ask = consent.can_ask(capabilities)
        result: Json
        match request.method:
            case "initialize":
                self._host_name = str(_as_object(params.get("clientInfo")).get("name"))
                self._host_capabilities = _as_object(params.get("capabilities"))
                self._roots.are_offered = "roots" in self._host_capabilities
                wanted = params.get("protocolVersion")
                return {
                    "protocolVersion": wanted if wanted in LEGACY else LEGACY[0],
                    "serverInfo": _IDENTITY,
                    **_CAPABILITIES,
                }
            case "server/discover":
                result = {"supportedVersions": [MODERN, *LEGACY], **_CAPABILITIES, **_CACHE}
            case "ping":
                result = {}
            case "tools/list":
                config = self._config()
                offered = [tool for tool in TOOLS.values() if not tool.missing_setting(config, can_ask=can_ask)]
                tools = [tool.definition(config) for tool in offered]
                result = {"tools": tools, **(_CACHE if modern else {})}
                self._keep_warm()
            case "tools/call":
                if modern and "roots" in capabilities:
                    if "inputResponses" not in params:
                        return {**ROOTS_REQUEST, "_meta": {f"{_META}serverInfo": _IDENTITY}}
                    if not any(key.startswith("consent-") for key in responses):  # else the round before had them
                        self._scope.set_roots(folders_in(responses.get("roots")))
                await self._roots.wait_for_answer()
                ask_user = consent.from_responses(responses) if modern else self._questions.ask
                try:
                    result = await self._call_tool(params, meta, ask_user if can_ask else None)
                except consent.InputRequired as question:
                    return {**question.result, "_meta": {f"{_META}serverInfo": _IDENTITY}}
                self._keep_warm()  # the daemon may be a new one
            case unknown:
                raise ParleyError(Code.METHOD_NOT_FOUND, f"Method not found: {unknown[:100]}")
        return {**result, "resultType": "complete", "_meta": {f"{_META}serverInfo": _IDENTITY}} if modern else result

    async def _call_tool(self, params: Json, meta: Json, ask_user: consent.AskUser | None) -> Json:
        name = str(params.get("name"))
        if name not in TOOLS:
            raise ParleyError.invalid_params(f"there is no tool named {name[:100]!r}.{did_you_mean(name, TOOLS)}")
        if setting := TOOLS[name].missing_setting(self._config(), can_ask=ask_user is not None):
            raise ParleyError.invalid_params(f"{name} is off. The user can put {setting} in config.toml.")
        host_name = str(_as_object(meta.get(f"{_META}clientInfo")).get("name", self._host_name))
        with contextlib.closing(ProgressReporter(meta.get("progressToken"), self._send)) as reporter:
            context = Context(self._scope, wait_limits_of(host_name), reporter.report, ask_user)
            return await TOOLS[name].call(context, params.get("arguments") or {})

    def _keep_warm(self) -> None:
        """Start the agents that have `keep_warm` in the background, so that the reply does not wait for them."""

        async def warm() -> None:
            await self._roots.wait_for_answer()
            await self._scope.keep_warm()

        if self._warming is None or self._warming.done():
            self._warming = asyncio.create_task(warm())

    def _config(self) -> Config:
        """Return the config, or the defaults while config.toml is broken. The calls that need the file report it."""
        try:
            return self._scope.config()
        except ParleyError:
            return Config()


def _error_response(request_id: RequestId, error: ParleyError) -> object:
    """Return the response for a message that could not be read. An unknown id is left out, since MCP has no null id."""
    unaddressed = {"jsonrpc": "2.0", "error": ErrorObject(error.code, error.message, error.data)}
    return unaddressed if request_id is None else Response.failed(request_id, error)


def _as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}
