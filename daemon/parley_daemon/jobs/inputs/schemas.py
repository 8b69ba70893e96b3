"""Answers that must fit a JSON Schema."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from parley_daemon.jobs.inputs import validating
from parley_daemon.system.processes.workers import Workers
from parley_protocol import codec
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS

T = TypeVar("T")

_SECONDS = 10
_WORKER_SECONDS = 120


class Schemas:
    """Checks schemas, and answers against them, in a worker process that is ended if it takes too long."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers

    async def check(self, schema: dict[str, Any]) -> None:
        """Raise if a schema is too large, or cannot be used."""
        if len(codec.encode(schema)) > LIMITS.schema_bytes:
            message = f"The schema is larger than {LIMITS.schema_bytes:,} bytes."
            raise ParleyError.failure(Code.TOO_LARGE, message, "Give a smaller one.", limit="schema_bytes")
        if fault := await self._call(validating.fault_of_schema, schema):
            raise ParleyError.invalid_params(f"the schema cannot be used: {fault}.")

    async def read(self, text: str, schema: dict[str, Any]) -> tuple[str | None, str]:
        """Return `(JSON, "")` if `text` has an answer that fits the schema, and else `(None, what is wrong)`."""
        return await self._call(validating.read_answer, text, schema)

    async def _call(self, function: Callable[..., T], *arguments: object) -> T:
        try:
            async with (
                self._workers.lease("schemas", keep_seconds=_WORKER_SECONDS) as worker,
                asyncio.timeout(_SECONDS),
            ):
                return await worker.call(function, *arguments)
        except TimeoutError:
            message = f"Checking with this schema took more than {_SECONDS} s."
            raise ParleyError.failure(Code.INVALID_ANSWER, message, "Simplify its patterns and references.") from None
