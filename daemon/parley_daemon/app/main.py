"""`parleyd`: become the one daemon of this home, then serve."""

import argparse
import gc
import os
import sys

from parley_common.home import DEPTH_VARIABLE, OWNER_VARIABLE, Home
from parley_daemon.app import lock
from parley_daemon.system.processes import own_process
from parley_protocol.errors import ParleyError
from parley_protocol.release import VERSION


def main() -> None:
    parser = argparse.ArgumentParser(prog="parleyd", description="Run Parley's daemon in the foreground.")
    parser.add_argument("--version", action="version", version=f"parleyd {VERSION}")
    parser.add_argument(
        "--on-demand",
        action="store_true",
        help="as clients start it: detach, close stderr once a daemon is listening, and exit when idle",
    )
    parser.add_argument("--detach", action="store_true", help="as --on-demand, but stay when idle")
    options = parser.parse_args()
    try:
        _run(Home(), detach=options.detach or options.on_demand, on_demand=options.on_demand)
    except ParleyError as error:
        sys.exit(f"parleyd: {error.message} {error.suggestion}")
    except OSError as error:
        sys.exit(f"parleyd: {error}. PARLEY_HOME must be a folder of yours on a disk with free space.")


def _run(home: Home, *, detach: bool, on_demand: bool) -> None:
    if detach:
        own_process.detach_from_starter()
    for variable in (DEPTH_VARIABLE, OWNER_VARIABLE):
        os.environ.pop(variable, None)
    lock.prepare(home)
    os.chdir("/")
    if not lock.claim(home):
        if not detach:
            sys.exit(f"parleyd: a daemon is already running for {home.path}. Stop it with `parley daemon stop`.")
        return

    # Imported only now, so that starters who lose the race are gone in a few milliseconds.
    gc.disable()  # importing makes no garbage, and looking for some is a tenth of the start
    import asyncio

    from parley_daemon.app.wiring import serve
    from parley_daemon.system import log

    gc.freeze()
    gc.enable()
    log.open_log(home, echo=not detach)
    with asyncio.Runner() as runner:
        runner.get_loop().set_exception_handler(log.log_unhandled)
        runner.run(serve(home, on_demand=on_demand, on_listening=own_process.close_stderr if detach else lambda: None))
    own_process.exit_at_once()  # everything is closed, and the next daemon may be waiting for the lock
