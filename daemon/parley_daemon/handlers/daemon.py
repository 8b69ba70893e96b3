"""The methods that inspect and stop the daemon."""

import asyncio
import contextlib
import os
import time
from typing import Any

from parley_daemon.agents.runners.acp.pool import Pool
from parley_daemon.features.repl.service import ReplService
from parley_daemon.jobs.service import JobService
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_daemon.server.listener import Listener
from parley_protocol import methods, openrpc
from parley_protocol.daemon import DaemonStatus, NoParams, ShutdownParams, ShutdownResult
from parley_protocol.errors import ParleyError
from parley_protocol.release import VERSION
from parley_protocol.versions import CAPABILITIES, PROTOCOLS


def register(
    rpc: Dispatcher,
    listener: Listener,
    stop: asyncio.Event,
    jobs: JobService,
    pool: Pool,
    repl: ReplService,
    warnings: list[str],
) -> None:
    started = time.monotonic()

    @rpc.handles(methods.DISCOVER)
    async def discover(_call: Call, _params: NoParams) -> dict[str, Any]:
        return openrpc.document()

    @rpc.handles(methods.DAEMON_STATUS)
    async def status(_call: Call, _params: NoParams) -> DaemonStatus:
        with contextlib.suppress(ParleyError):
            rpc.before_work()  # so that `warnings` has anything that it finds
        return DaemonStatus(
            pid=os.getpid(),
            version=VERSION,
            protocols=list(PROTOCOLS),
            capabilities=CAPABILITIES,
            uptime=time.monotonic() - started,
            clients=len(listener.connections),
            active_jobs=jobs.active,
            warnings=warnings,
            warm=pool.status(),
        )

    @rpc.handles(methods.DAEMON_SHUTDOWN)
    async def shutdown(_call: Call, params: ShutdownParams) -> ShutdownResult:
        if not (params.if_idle and (jobs.active or repl.in_use)):
            jobs.accepting = False  # at once, or a job could slip in and be interrupted
            stop.set()
        return ShutdownResult(stop.is_set())
