"""The methods that inspect and stop the daemon."""

import os
from typing import Any

from parley_daemon.agents.acp.pool import Pool
from parley_daemon.jobs.board import Board
from parley_daemon.lifetime import Lifetime
from parley_daemon.repl.notebooks import Notebooks
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_daemon.server.listener import Listener
from parley_protocol import methods, openrpc
from parley_protocol.daemon import DaemonStatus, NoParams, ShutdownParams, ShutdownResult
from parley_protocol.release import VERSION
from parley_protocol.versions import CAPABILITIES, PROTOCOLS


def register(
    rpc: Dispatcher,
    listener: Listener,
    lifetime: Lifetime,
    board: Board,
    pool: Pool,
    notebooks: Notebooks,
    warnings: list[str],
) -> None:
    @rpc.handles(methods.DISCOVER)
    async def discover(_call: Call, _params: NoParams) -> dict[str, Any]:
        return openrpc.document()

    @rpc.handles(methods.DAEMON_STATUS)
    async def status(_call: Call, _params: NoParams) -> DaemonStatus:
        return DaemonStatus(
            pid=os.getpid(),
            version=VERSION,
            protocols=list(PROTOCOLS),
            capabilities=CAPABILITIES,
            uptime=lifetime.uptime,
            clients=len(listener.connections),
            active_jobs=board.active,
            warnings=warnings,
            warm=pool.status(),
        )

    @rpc.handles(methods.DAEMON_SHUTDOWN)
    async def shutdown(_call: Call, params: ShutdownParams) -> ShutdownResult:
        if not (params.if_idle and (board.active or notebooks.in_use)):
            board.accepting = False  # at once, or a job could slip in and be interrupted
            lifetime.stop.set()
        return ShutdownResult(lifetime.stop.is_set())
