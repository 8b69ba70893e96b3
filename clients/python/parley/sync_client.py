"""The client for programs without asyncio: the same methods, run on an event loop of its own."""

import asyncio
import concurrent.futures
import functools
import threading
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from parley.async_client import AsyncClient
from parley.options import StrPath
from parley.subscription import Subscription
from parley_protocol.handshake import Access

P = ParamSpec("P")
R = TypeVar("R")
_SIGNAL_SECONDS = 0.2


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, R]],
) -> Callable[Concatenate["Client", P], R]:
    """Turn a method of `AsyncClient` into one of `Client`, with the same signature and docstring."""

    def call(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return client._run(method(client._client, *args, **kwargs))

    functools.update_wrapper(call, method)
    return call


class Client:
    """`AsyncClient` with blocking methods. Threads may share one, and `on_progress` is called on its own thread."""

    def __init__(
        self,
        *,
        home: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        max_access: Access = "write",
        roots: Sequence[StrPath] | None = None,
        autostart: bool = True,
        name: str = "parley-python",
        own_jobs_only: bool = False,
    ) -> None:
        self._client = AsyncClient(
            home=home,
            env=env,
            max_access=max_access,
            roots=roots,
            autostart=autostart,
            name=name,
            own_jobs_only=own_jobs_only,
        )
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="parley", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection, and end the client's thread. Jobs that are under way go on."""
        if not self._loop.is_closed():
            self._run(self._client.close())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def subscribe(
        self, *, after: int | None = None, cwd: StrPath | None = None, labels: Mapping[str, str] = {}
    ) -> Subscription:
        """Return an iterator over every job's changes: from now on, after a cursor, or with 0 all that are kept."""
        return Subscription(self._run(self._client.subscribe(after=after, cwd=cwd, labels=labels)), self._run)

    connect = _blocking(AsyncClient.connect)
    call = _blocking(AsyncClient.call)
    agents = _blocking(AsyncClient.agents)
    usage = _blocking(AsyncClient.usage)
    ask = _blocking(AsyncClient.ask)
    start = _blocking(AsyncClient.start)
    job = _blocking(AsyncClient.job)
    jobs = _blocking(AsyncClient.jobs)
    watch = _blocking(AsyncClient.watch)
    steer = _blocking(AsyncClient.steer)
    events = _blocking(AsyncClient.events)
    cancel = _blocking(AsyncClient.cancel)
    resume = _blocking(AsyncClient.resume)
    delete = _blocking(AsyncClient.delete)
    conversations = _blocking(AsyncClient.conversations)
    conversation = _blocking(AsyncClient.conversation)
    remove_conversation = _blocking(AsyncClient.remove_conversation)
    consult = _blocking(AsyncClient.consult)
    ask_panel = _blocking(AsyncClient.ask_panel)
    meet = _blocking(AsyncClient.meet)
    review = _blocking(AsyncClient.review)
    dismiss = _blocking(AsyncClient.dismiss)
    dismissals = _blocking(AsyncClient.dismissals)
    panel = _blocking(AsyncClient.panel)
    delegate = _blocking(AsyncClient.delegate)
    delegation = _blocking(AsyncClient.delegation)
    recheck = _blocking(AsyncClient.recheck)
    diff = _blocking(AsyncClient.diff)
    apply = _blocking(AsyncClient.apply)
    branch = _blocking(AsyncClient.branch)
    undo = _blocking(AsyncClient.undo)
    verify = _blocking(AsyncClient.verify)
    verification = _blocking(AsyncClient.verification)
    execute_code = _blocking(AsyncClient.execute_code)
    registry_context = _blocking(AsyncClient.registry_context)
    gemini_status = _blocking(AsyncClient.gemini_status)
    set_auto_consult = _blocking(AsyncClient.set_auto_consult)

    def _run(self, work: Coroutine[Any, Any, R]) -> R:
        """Run a coroutine on the client's thread, and wait for its result. Ctrl-C cancels it."""
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            # A Ctrl-C that reaches the other thread, or comes just as a wait begins, does not interrupt that wait.
            while not future.done():
                concurrent.futures.wait([future], timeout=_SIGNAL_SECONDS)
            return future.result()
        finally:
            future.cancel()  # has an effect only after Ctrl-C
