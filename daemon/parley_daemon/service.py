"""Puts the daemon's parts together, and runs them until it is told to stop."""

import asyncio
import os
import secrets
import signal
from collections.abc import Callable

from parley_daemon.agents.versions import Versions
from parley_daemon.gemini.consultant import Consultant
from parley_daemon.handlers import Handlers
from parley_daemon.jobs.runner import Runner
from parley_daemon.log import log
from parley_daemon.processes import private_folder
from parley_daemon.roster import Roster
from parley_daemon.server.listener import Listener
from parley_daemon.settings import SettingsFile
from parley_protocol.home import Home
from parley_protocol.release import VERSION


async def serve(home: Home, on_listening: Callable[[], None]) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)

    async with private_folder(home.runs / secrets.token_hex(4)) as runs:
        (runs / "tmp").rmdir()
        settings = SettingsFile(home.config)
        runner = Runner(runs)
        listener = Listener()
        roster = Roster(home, settings, Versions(runs), runner)
        Handlers(home, settings, listener, stop, runner, roster, Consultant(home, settings, runner)).route()
        async with listener.accepting(home.socket):
            log.info("parleyd %s listening, pid %d", VERSION, os.getpid())
            on_listening()
            await stop.wait()
        await runner.close()
        await listener.hang_up()
    log.info("stopped")
