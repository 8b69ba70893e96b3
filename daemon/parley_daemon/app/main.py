"""`parleyd`: become the one daemon of this home, then serve."""

import argparse
import gc
import os
import sys

from parley_common.home import DEPTH_VARIABLE, OWNER_VARIABLE, Home
from parley_daemon.app import lock
from parley_daemon.system.processes import inheritance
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
        # The second fork takes the daemon out of its starter's tree, which a host may kill whole.
        if os.fork():
            os._exit(0)
        os.setsid()
        inheritance.close_starters_descriptors()
        inheritance.shed_starters_settings()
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
    asyncio.run(serve(home, on_demand=on_demand, on_listening=_close_stderr if detach else lambda: None))
    os._exit(0)  # all is closed, and the next daemon waits for our lock: not for the interpreter to tidy up


def _close_stderr() -> None:
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), sys.stderr.fileno())
