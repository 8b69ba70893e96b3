"""Finds the daemon, or starts it."""

import asyncio
import os
import re
import sys
from collections.abc import Mapping

from parley.connection import Connection, Disconnected
from parley_common import operating_system
from parley_common.home import OWNER_VARIABLE, Home
from parley_protocol.daemon import ShutdownParams
from parley_protocol.errors import Code, ParleyError
from parley_protocol.handshake import ClientHello, ProtocolRange, ServerHello, Software
from parley_protocol.methods import DAEMON_SHUTDOWN
from parley_protocol.release import VERSION
from parley_protocol.versions import CAPABILITIES, PROTOCOLS

_ATTEMPTS = 6
_HELLO_SECONDS = 20


def make_hello(name: str, env: Mapping[str, str] | None = None) -> ClientHello:
    """Return a Client Hello that accepts any version of everything, so that an older daemon is still of use."""
    versions = ProtocolRange(PROTOCOLS[0], PROTOCOLS[-1])
    capabilities = dict.fromkeys(CAPABILITIES, "1.0.0")
    return ClientHello(Software(name, VERSION), versions, capabilities, env=dict(os.environ if env is None else env))


async def open_session(home: Home, hello: ClientHello, *, autostart: bool) -> tuple[Connection, ServerHello]:
    """Connect to the daemon and shake hands. Return the connection and the Server Hello.

    With `autostart`, a missing daemon is started, and an idle one that is worth replacing is replaced once. A daemon
    may be just leaving, so this makes a few attempts.
    """
    may_replace = autostart
    for _ in range(_ATTEMPTS):
        connection = await Connection.open(home)
        if connection is None:
            if not autostart:
                raise ParleyError.failure(Code.UNAVAILABLE, "The daemon is not running.", "Run `parley daemon start`.")
            await start_daemon(home)
            continue
        try:
            async with asyncio.timeout(_HELLO_SECONDS):
                reply = await connection.shake_hands(hello)
                if not (may_replace and _is_worth_replacing(connection, reply) and await _stop_if_idle(connection)):
                    return connection, reply
            may_replace = False
        except Disconnected:
            continue
        except BaseException as error:
            await connection.close()
            if not isinstance(error, TimeoutError):
                raise
            break
    message = f"No daemon answers on {home.socket}."
    raise ParleyError.failure(Code.UNAVAILABLE, message, f"See `parley daemon logs`; {home.lock} has its process id.")


def _is_worth_replacing(connection: Connection, hello: ServerHello) -> bool:
    """Return whether the daemon is older than this client, or has inherited tighter limits from another client.

    A daemon that was started by hand may be limited on purpose, so its limits do not count.
    """
    if is_older(hello.server.version):
        return True
    pid = connection.daemon_pid
    if not (pid and operating_system.is_more_restricted(pid)):
        return False
    return "--on-demand" in operating_system.arguments_of(pid)


def is_older(version: str) -> bool:
    """Return whether `version` is an earlier release than this client's."""
    theirs, ours = ([int(part) for part in re.findall(r"\d+", each)[:3]] for each in (version, VERSION))
    return theirs < ours


async def _stop_if_idle(connection: Connection) -> bool:
    """Ask the daemon to stop if it is idle, and return whether it has.

    The daemon decides, so that no job can start between the question and the stop.
    """
    if stopping := (await connection.request(DAEMON_SHUTDOWN, ShutdownParams(if_idle=True))).stopping:
        await connection.closed.wait()
    return stopping


async def start_daemon(home: Home, *, stay: bool = False) -> None:
    """Start a daemon, and wait until one is listening, even if another client started it.

    With `stay`, it does not exit when it has been idle for a while.
    """
    # With PYTHONUTF8=0 in the C locale, the daemon could not spell the paths of any later client.
    env = {name: value for name, value in os.environ.items() if name not in (OWNER_VARIABLE, "PYTHONUTF8")}
    # -P and the working folder keep a project's own `parley_daemon` or `json.py` from being imported.
    command = sys.executable, "-P", "-m", "parley_daemon", "--detach" if stay else "--on-demand"
    output = await operating_system.run_in_own_session(command, env | {"PARLEY_HOME": str(home.path)})
    if connection := await Connection.open(home):
        await connection.close()
    elif output:
        reason = output.decode(errors="replace").strip().removeprefix("parleyd: ")
        raise ParleyError.failure(Code.UNAVAILABLE, f"The daemon could not start: {reason[-2000:]}", "")
