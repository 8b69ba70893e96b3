"""Asks the user a yes-or-no question through the host, with MCP's elicitation. The host's model cannot answer it.

Before 2026-07-28 the bridge sends a request. From then on the call is answered with the question, and comes again.
"""

import asyncio
import hashlib
import itertools
from collections.abc import Awaitable, Callable
from typing import Any

AskUser = Callable[[str], Awaitable[bool]]


class InputRequired(Exception):
    """A call must come again with the user's answer. `result` is what the host is told."""

    def __init__(self, key: str, question: str) -> None:
        self.result = {"resultType": "input_required", "inputRequests": {key: _request(question)}}


def can_ask(capabilities: dict[str, Any]) -> bool:
    """Return whether a host with those capabilities can show the user a form."""
    modes = capabilities.get("elicitation")
    return isinstance(modes, dict) and (not modes or "form" in modes)


def from_responses(responses: dict[str, Any]) -> AskUser:
    """Return a function that takes the answer from a call's `inputResponses`, or else raises `InputRequired`."""

    async def ask(question: str) -> bool:
        # An answer holds only for the question that was shown, though `last` may name another patch by now.
        key = f"consent-{hashlib.sha256(question.encode()).hexdigest()[:16]}"
        if key not in responses:
            raise InputRequired(key, question)
        return _is_yes(responses[key])

    return ask


class Requests:
    """The questions that have been sent to a host of the `initialize` era, and wait for their answers."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self._send = send
        self._numbers = itertools.count(1)
        self._waiting: dict[str, asyncio.Future[object]] = {}

    async def ask(self, question: str) -> bool:
        request_id = f"consent-{next(self._numbers)}"
        self._waiting[request_id] = asyncio.get_running_loop().create_future()
        self._send({"jsonrpc": "2.0", "id": request_id, **_request(question)})
        try:
            return _is_yes(await self._waiting[request_id])
        finally:
            del self._waiting[request_id]

    def on_response(self, response: dict[str, Any]) -> None:
        answer = self._waiting.get(str(response.get("id")))
        if answer and not answer.done():
            answer.set_result(response.get("result"))


def _request(question: str) -> dict[str, Any]:
    params = {"mode": "form", "message": question, "requestedSchema": {"type": "object", "properties": {}}}
    return {"method": "elicitation/create", "params": params}


def _is_yes(result: object) -> bool:
    return isinstance(result, dict) and result.get("action") == "accept"
