"""`parley daemon`. It uses only the methods that need no handshake, so it works with a daemon of any version."""

import asyncio
import contextlib
import sys
import time
from collections import deque
from typing import Any

import click

from parley.cli.output import terminal
from parley.connection import Connection
from parley.startup import start_daemon
from parley_common import operating_system
from parley_common.home import Home
from parley_protocol.errors import Code, ParleyError
from parley_protocol.methods import DAEMON_SHUTDOWN, DAEMON_STATUS

_WAIT_SECONDS = 20.0
_WARM_PROCESS = "{agent}: pid {pid}, {memory_mb} MB, {sessions} sessions served, {jobs} under way"


@click.group()
def daemon() -> None:
    """Start, stop and inspect the daemon."""


@daemon.command()
@terminal.json_option
def start() -> None:
    """Start the daemon, unless it is running. It then stays until it is stopped."""
    asyncio.run(start_daemon(Home(), stay=True))
    _show_status()


@daemon.command()
@terminal.json_option
def status() -> None:
    """Show the daemon's state. Exits with 1 when it is not running."""
    _show_status()


@daemon.command()
def stop() -> None:
    """Stop the daemon. Jobs that are under way are interrupted."""
    home = Home()
    if asyncio.run(_call(home, DAEMON_SHUTDOWN.name)) is None:
        terminal.write("The daemon is not running.\n")
        return
    _wait_for_exit(home)
    terminal.write("The daemon has stopped.\n")


@daemon.command()
@click.option("-n", "--lines", type=click.IntRange(min=0), default=50, show_default=True)
def logs(lines: int) -> None:
    """Print the end of the daemon's log."""
    path = Home().log
    if not path.exists():
        terminal.note(f"There is no log at {path} yet.")
        return
    with path.open(encoding="utf-8", errors="replace") as log:
        terminal.write("".join(deque(log, maxlen=lines)))


def _show_status() -> None:
    home = Home()
    state = asyncio.run(_call(home, DAEMON_STATUS.name))
    if terminal.wants_json():
        terminal.show_json({"running": state is not None, **(state or {})})
    elif state is None:
        terminal.write("The daemon is not running.\n")
    else:
        facts = {
            "Daemon": f"parleyd {state['version']}, pid {state['pid']}, up {state['uptime']:.0f} s",
            "Socket": home.socket,
            "Protocols": ", ".join(state["protocols"]),
            "Clients": state["clients"] - 1,
            "Active jobs": state["active_jobs"],
        }
        if warm := state.get("warm"):
            lines = (_WARM_PROCESS.format_map(process) for process in warm["processes"])
            facts["Warm agents"] = "\n  ".join((f"{len(warm['processes'])} of at most {warm['cap']}", *lines))
        terminal.write("".join(f"{label:<13}{value}\n" for label, value in facts.items()))
        terminal.show_warnings(state.get("warnings", ()))
    sys.exit(state is None)


async def _call(home: Home, method: str) -> Any:
    """Call a method that needs no handshake and return its result, or None if no daemon is running."""
    if (connection := await Connection.open(home)) is None:
        return None
    try:
        return await asyncio.wait_for(connection.call(method, {}), _WAIT_SECONDS)
    except TimeoutError:
        raise _stuck(home, "does not answer") from None
    finally:
        await connection.close()


def _wait_for_exit(home: Home) -> None:
    """Wait until the daemon has released its lock, which is the last thing that it does.

    A new pid in the lock file means that another daemon has taken over, which ends the wait too.
    """
    deadline = time.monotonic() + _WAIT_SECONDS
    with contextlib.suppress(FileNotFoundError), home.lock.open("rb") as lock:
        holder = lock.read()
        while home.lock.read_bytes() == holder and operating_system.is_locked(lock):
            if time.monotonic() > deadline:
                raise _stuck(home, "has not stopped")
            time.sleep(0.01)


def _stuck(home: Home, problem: str) -> ParleyError:
    return ParleyError.failure(Code.UNAVAILABLE, f"The daemon {problem}.", f"Its process id is in {home.lock}.")
