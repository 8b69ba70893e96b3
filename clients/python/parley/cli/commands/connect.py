"""`parley connect`: stdin and stdout as a connection to the daemon."""

import asyncio
import contextlib
import itertools
import os
import socket
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from parley.startup import make_hello, open_session
from parley_common.home import Home
from parley_protocol import codec
from parley_protocol.code import CodeParams, is_legacy_method
from parley_protocol.envelope import Response
from parley_protocol.errors import Code, ParleyError
from parley_protocol.framing import LineFramer
from parley_protocol.handshake import ClientHello, ProtocolRange
from parley_protocol.methods import EXECUTE_CODE, INITIALIZE, READY

_CHUNK = 256 * 1024


@click.command()
@click.option(
    "--legacy", is_flag=True, help="For a client that knows no handshake: print __READY__, and take `execute`."
)
def connect(legacy: bool) -> None:
    """Join stdin and stdout to the daemon, starting it if need be."""
    home = Home()
    hello = make_hello("parley-connect")
    incoming = _stdin_chunks()
    # The daemon gives a handshake ten seconds, so do not connect before the client has something to say.
    first = b"" if legacy else next(incoming, b"")
    asyncio.run(_ensure_daemon(home, hello))
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.connect(str(home.socket))
        if legacy:
            _shake_hands(daemon, msgspec.structs.replace(hello, protocol=ProtocolRange("1.0.0", "1.0.0")))
            _print(b"__READY__\n")
        input_ended = threading.Event()
        arguments = daemon, first, _translate_legacy_input(incoming) if legacy else incoming, input_ended
        threading.Thread(target=_forward, args=arguments, daemon=True).start()
        with contextlib.suppress(ConnectionError):
            while data := daemon.recv(_CHUNK):
                _print(data)
    if not input_ended.is_set() or _has_died(home):
        sys.exit("parley: the daemon closed the connection; `parley daemon logs` may show why.")


async def _ensure_daemon(home: Home, hello: ClientHello) -> None:
    connection, _ = await open_session(home, hello, autostart=True)
    await connection.close()


def _has_died(home: Home) -> bool:
    """Return whether the daemon was killed, as opposed to stopped or still running.

    A daemon that stops has answered everything, and removes its socket. One that is killed does neither.
    """
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        try:
            probe.connect(str(home.socket))
            probe.shutdown(socket.SHUT_WR)
            probe.recv(1)  # a dying process may still have been listening
        except OSError as error:
            return isinstance(error, ConnectionError)
    return False


def _stdin_chunks() -> Iterator[bytes]:
    while data := os.read(0, _CHUNK):
        yield data


def _forward(daemon: socket.socket, first: bytes, rest: Iterator[bytes], ended: threading.Event) -> None:
    """Send the input to the daemon, and set `ended` at its end.

    Only the writing half of the socket is then closed, so that the replies still pending are delivered.
    """
    with contextlib.suppress(OSError):
        daemon.sendall(first)
        for data in rest:
            daemon.sendall(data)
        ended.set()
        daemon.shutdown(socket.SHUT_WR)


def _print(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _shake_hands(daemon: socket.socket, hello: ClientHello) -> None:
    """Do the handshake on behalf of a client that knows none."""
    with daemon.makefile("rb") as replies:

        def call(method: str, params: object) -> Any:
            daemon.sendall(
                LineFramer.frame(
                    codec.encode({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}, exact=True)
                )
            )
            reply = msgspec.convert(codec.decode(replies.readline()), Response)
            if reply.error:
                raise ParleyError(reply.error.code, reply.error.message, reply.error.data)
            return reply.result

        greeting = call(INITIALIZE.name, hello)
        if "code" not in greeting["capabilities"]:
            suggestion = "Run `parley daemon stop` once its jobs are done."
            raise ParleyError(
                Code.MISSING_CAPABILITY, "The running daemon is too old to execute code.", {"suggestion": suggestion}
            )
        call(READY.name, {"session_id": greeting["session_id"]})


def _translate_legacy_input(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield each line of a legacy client as a request of today's protocol.

    A line that cannot be read is passed on, or a short invalid one in its place, so that the daemon refuses it in its
    turn.
    """
    framer = LineFramer()
    cwd = str(Path.cwd())
    for chunk in itertools.chain(chunks, [b"\n"]):
        for frame in framer.feed(chunk):
            try:
                if isinstance(frame, ParleyError):
                    raise frame
                message = codec.decode(frame)
                translated = (
                    [_translate_legacy_request(item, cwd) for item in message]
                    if isinstance(message, list)
                    else _translate_legacy_request(message, cwd)
                )
                yield LineFramer.frame(codec.encode(translated, exact=True))
            except ParleyError:
                yield LineFramer.frame(b'"too large"' if isinstance(frame, ParleyError) else frame)


def _translate_legacy_request(request: Any, cwd: str) -> Any:
    """Return a legacy request with `execute` renamed, `cwd` added, and all that the daemon would refuse left out."""
    if not isinstance(request, dict):
        return request
    request = {"jsonrpc": "2.0", **request}
    request.pop("metadata", None)  # it cannot know its session's id
    params = request.get("params")
    if isinstance(request.get("method"), str) and is_legacy_method(request["method"]):
        request["method"] = EXECUTE_CODE.name
    if request.get("method") == EXECUTE_CODE.name and isinstance(params, dict):
        request["params"] = {"cwd": cwd, **{key: params[key] for key in params.keys() & CodeParams.__struct_fields__}}
    return request
