"""The daemon's own process: going into the background, hearing that it must stop, and exiting.

This is imported before the daemon has its lock, so it must not import asyncio, which is slow to load.
"""

import os
import signal
import sys
from typing import NoReturn

from parley_daemon.system.processes import inheritance

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def detach_from_starter() -> None:
    """Go on in a new process, which keeps nothing of its starter's but stderr and the environment.

    The fork takes the daemon out of its starter's tree of processes, which a host may kill whole.
    """
    if os.fork():
        exit_at_once()
    os.setsid()
    inheritance.close_starters_descriptors()
    inheritance.reset_inherited_settings()


def close_stderr() -> None:
    """Send stderr to /dev/null. The starter, which reads it to its end, then knows that the daemon is listening."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), sys.stderr.fileno())


def exit_at_once() -> NoReturn:
    """Exit with code 0, without the time that the interpreter takes to tidy up."""
    os._exit(0)
