"""`parley-mcp`: MCP on stdin and stdout.

Written by hand because the official SDK takes most of a second to start, and Codex drops a server's tools
after about one.
"""

import asyncio
import contextlib
import os
import sys
import threading
from pathlib import Path
from typing import NoReturn

from parley_common import operating_system
from parley_common.forwarding import NEEDED
from parley_common.home import Home
from parley_mcp.scope import Scope
from parley_mcp.server import Server
from parley_protocol import codec
from parley_protocol.errors import ParleyError
from parley_protocol.framing import LineFramer
from parley_protocol.release import VERSION

_USAGE = f"""parley-mcp {VERSION}: Parley's MCP server, on stdin and stdout. It takes no arguments.
Add it to Claude Code with: parley install claude-code"""
_LAST_REPLIES_SECONDS = 1.0


def main() -> None:
    if arguments := sys.argv[1:]:
        print(_USAGE)
        sys.exit(0 if arguments[0] in ("-h", "--help", "--version") else 2)
    operating_system.on_termination(_exit_at_once)
    for name in NEEDED:  # a host that is told to forward a variable which it lacks passes an empty one
        if os.environ.get(name) in ("", f"${{{name}}}"):
            del os.environ[name]
    try:
        scope = Scope(Home(), _current_folder())
    except ParleyError as error:
        sys.exit(f"parley-mcp: {error.message} {error.suggestion}")
    asyncio.run(_serve(Server(scope, _send)))


def _current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        return Path("/")


async def _serve(server: Server) -> None:
    """Hand each line of stdin to the server. When stdin ends, allow a moment for the last replies, and exit."""
    loop = asyncio.get_running_loop()
    ended = asyncio.Event()

    def read() -> None:  # in a thread, since stdin may be a file, which an event loop cannot watch
        framer = LineFramer()
        with contextlib.suppress(OSError):
            while data := os.read(0, 256 * 1024):
                for frame in framer.feed(data):
                    loop.call_soon_threadsafe(server.receive, frame)
        for frame in framer.close():
            loop.call_soon_threadsafe(server.receive, frame)
        loop.call_soon_threadsafe(ended.set)

    threading.Thread(target=read, daemon=True).start()
    await ended.wait()
    if server.pending:
        await asyncio.wait(server.pending, timeout=_LAST_REPLIES_SECONDS)
    _exit_at_once()


def _send(message: object) -> None:
    try:
        sys.stdout.buffer.write(LineFramer.frame(codec.encode(message)))
        sys.stdout.buffer.flush()
    except OSError:
        _exit_at_once()


def _exit_at_once() -> NoReturn:
    """Exit without unwinding, which would cancel the calls under way. A host that hangs up has not asked for that."""
    os._exit(0)
