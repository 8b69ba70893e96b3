"""The daemon's end of the handshake, and what a connection may do afterwards."""

import os
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from parley_daemon.config.caller import Caller
from parley_daemon.system.environment import clients_environment
from parley_daemon.system.log import log
from parley_protocol.envelope import RequestId
from parley_protocol.errors import Code, ParleyError
from parley_protocol.handshake import ClientHello, Ready, ServerHello, Software, State, Step, advance
from parley_protocol.limits import Limits
from parley_protocol.methods import Method
from parley_protocol.negotiation import Agreement, negotiate, satisfies
from parley_protocol.release import VERSION
from parley_protocol.versions import CAPABILITIES, PROTOCOLS


class Session:
    """What the daemon knows of one connection: the state of its handshake, its caller, its requests."""

    def __init__(self, limits: Limits, send: Callable[[object], Awaitable[None]]) -> None:
        self.id = f"sess_{secrets.token_hex(16)}"
        self.state = State.NEW
        self.peer_pid = 0
        self.agreement = Agreement(PROTOCOLS[0], {}, {})
        self.caller = Caller(self.id, {})
        self.in_flight: dict[RequestId, Callable[[], None]] = {}
        """How to cancel each request that is being served."""
        self.on_end: dict[str, Callable[[], None]] = {}
        self._limits = limits
        self._send = send

    def greet(self, hello: ClientHello) -> ServerHello:
        """Answer the Client Hello, and keep the caller and the versions that were agreed."""
        state = advance(self.state, Step.HELLO)
        agreement = negotiate(hello, PROTOCOLS, CAPABILITIES)
        self.caller = Caller(
            self.id,
            clients_environment(_environment(hello), self.peer_pid),
            hello.max_access,
            _roots(hello),
            hello.client.name,
        )
        self.state = state
        self.agreement = agreement
        log.info("%s client=%.80r protocol=%s", self.id, hello.client.name, agreement.protocol)
        return ServerHello(Software("parleyd", VERSION), session_id=self.id, limits=self._limits, **agreement._asdict())

    def confirm(self, ready: Ready) -> Ready:
        """Finish the handshake."""
        state = advance(self.state, Step.READY)
        self.check_id(ready.session_id)
        self.state = state
        return ready

    def check_id(self, claimed: str | None) -> None:
        if claimed is not None and claimed != self.id:
            raise ParleyError(Code.HANDSHAKE, "Handshake: that `session_id` is not the one in this Server Hello.")

    async def notify(self, method: str, params: object, *, since: str) -> None:
        """Send a notification, unless the session's protocol is older than `since`."""
        if satisfies(self.agreement.protocol, since):
            await self._send({"jsonrpc": "2.0", "method": method, "params": params})

    def admit(self, method: Method[Any, Any]) -> None:
        """Raise unless the handshake has finished and has agreed on the capability that `method` needs."""
        if method.capability is None:
            return
        advance(self.state, Step.CALL)
        if method.capability not in self.agreement.capabilities:
            message = f"{method.name} needs the capability {method.capability!r}; ask for it in the Client Hello."
            raise ParleyError(Code.MISSING_CAPABILITY, message, {"missing": {method.capability: "not negotiated"}})


def _environment(hello: ClientHello) -> dict[str, str]:
    if hello.env is None:
        return dict(os.environ)
    for name, value in hello.env.items():
        if not name or "=" in name or not _fits_the_system(name + value):
            raise ParleyError.invalid_params(f"`env` has {name[:100]!r}, which no process can be given.")
    return hello.env


def _roots(hello: ClientHello) -> tuple[Path, ...] | None:
    if hello.roots is None:
        return None
    if not all(root.startswith("/") and _fits_the_system(root) for root in hello.roots):
        raise ParleyError.invalid_params("`roots` must be absolute paths.")
    return tuple(Path(os.path.realpath(root)) for root in hello.roots)


def _fits_the_system(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        return False
