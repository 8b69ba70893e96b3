"""Idempotency keys: a request that is sent again gets the job of the first one, also from a later daemon."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from typing import TypeVar
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import replace

from parley_daemon.config.caller import Caller, RequestKey
from parley_daemon.jobs.finding.filters import JobFilter
from parley_daemon.jobs.service import JobService
from parley_daemon.jobs.started import StartedJob
from parley_daemon.jobs.store import JobStore
from parley_daemon.system.wording import refusal
from parley_protocol import codec

T = TypeVar("T")


def request_key(text: str, method: str, params: object) -> RequestKey:
    """Return a request's key. The order of its parameters, and whether a default is spelt out, make no difference."""
    request = codec.encode([method, msgspec.to_builtins(params, order="deterministic")])
    return RequestKey(codec.repair(text), hashlib.sha256(request).digest())


class Repeats:
    """Starts one job for each key. A key is stored with its job, so a request that was refused has not used it up."""

    def __init__(self, store: JobStore, jobs: JobService) -> None:
        self._store = store
        self._jobs = jobs
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def once(self, caller: Caller, key: RequestKey, start: Callable[[Caller], Awaitable[T]]) -> T | StartedJob:
        """Return the job that has the key, or else call `start` with a caller whose job will have it."""
        async with self._locks.setdefault(key.text, asyncio.Lock()):  # the first may still be on its way to a job
            found = self._store.find_by_key(key.text)
            if found is None:
                return await start(replace(caller, key=key))
        first, record = found
        if first != key or not JobFilter.of(caller).admits(record):
            message = f"The idempotency key {key.text!r} was used for a request with another method or parameters."
            raise refusal(message, "Give each new request a key of its own, such as a random UUID.", "key_reused")
        return self._jobs.started(record)
