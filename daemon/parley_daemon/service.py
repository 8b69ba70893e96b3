"""Puts the daemon's parts together, and runs them until it is time to stop."""

import asyncio
import contextlib
import os
import secrets
import time
from collections.abc import Callable

from parley_daemon import reaper
from parley_daemon.agent_editor import AgentEditor
from parley_daemon.agents.drivers import Drivers
from parley_daemon.agents.versions import Versions
from parley_daemon.checkup import Checkup
from parley_daemon.database import Database
from parley_daemon.files import remove_folder
from parley_daemon.gemini.automatic import Automatic
from parley_daemon.gemini.consultant import Consultant
from parley_daemon.gemini.journal import Journal
from parley_daemon.handlers import agents, code, daemon, gemini, jobs, panels, registry
from parley_daemon.jobs.board import Board
from parley_daemon.jobs.execution import Executor
from parley_daemon.jobs.expiry import Expiry
from parley_daemon.jobs.recovery import recover
from parley_daemon.jobs.store import JobStore
from parley_daemon.lifetime import Lifetime
from parley_daemon.log import log
from parley_daemon.panels.convener import Convener
from parley_daemon.repl.notebooks import Notebooks
from parley_daemon.roster import Roster
from parley_daemon.server.listener import Listener
from parley_daemon.settings import SettingsFile
from parley_protocol.home import Home
from parley_protocol.release import VERSION


async def serve(home: Home, *, on_demand: bool, on_listening: Callable[[], None]) -> None:
    settings = SettingsFile(home)
    lifetime = Lifetime(settings, on_demand=on_demand)
    async with contextlib.AsyncExitStack() as parts:
        database = parts.enter_context(contextlib.closing(Database(home.database)))
        store = JobStore(database)
        await recover(home, store)

        runs = home.runs / secrets.token_hex(4)  # this daemon's own, so that an old reaper cannot touch new jobs
        runs.mkdir(mode=0o700)
        parts.callback(remove_folder, runs)
        parts.enter_context(reaper.standing_by(runs))

        listener = Listener()
        versions = Versions(runs)
        expiry = Expiry(database, settings)
        drivers = Drivers(runs, settings.last_readable)
        board = Board(store, settings, Executor(store, settings, drivers), on_end=expiry.prompt)
        notebooks = Notebooks(settings, runs)
        parts.push_async_callback(listener.hang_up)
        parts.push_async_callback(notebooks.close)
        parts.push_async_callback(versions.close)
        parts.push_async_callback(drivers.pool.close)
        parts.push_async_callback(board.close)
        parts.callback(asyncio.create_task(expiry.run()).cancel)

        roster = Roster(home, settings, versions, board)
        journal, rpc = Journal(database), listener.dispatcher
        consultant = Consultant(home, settings, board, journal)
        daemon.register(rpc, listener, lifetime, board, drivers.pool, notebooks, database.warnings)
        agents.register(rpc, board, roster, AgentEditor(home, settings), Checkup(home, settings, roster, runs))
        jobs.register(rpc, board, roster, database.warnings)
        gemini.register(rpc, board, consultant, Automatic(home, settings, consultant, journal))
        registry.register(rpc, home, settings, runs)
        code.register(rpc, notebooks)
        panels.register(rpc, board, Convener(home, settings, board, database, runs))

        await parts.enter_async_context(listener.accepting(home.socket))
        log.info("parleyd %s listening, pid %d", VERSION, os.getpid())
        on_listening()
        await lifetime.run_out(
            lambda: time.monotonic() if notebooks.in_use else max(board.last_busy, listener.dispatcher.last_message)
        )
    log.info("stopped")
