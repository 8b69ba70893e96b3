"""The daemon's end of the handshake, and what a connection may do afterwards."""

import os
import secrets
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Protocol

from parley_daemon.config.caller import Caller
from parley_daemon.system.disk.spelling import real_path
from parley_daemon.system.environment import clients_environment
from parley_daemon.system.log import log
from parley_protocol import notifications
from parley_protocol.envelope import RequestId
from parley_protocol.errors import Code, ParleyError
from parley_protocol.handshake import ClientHello, Ready, ServerHello, Software, State, Step, advance
from parley_protocol.limits import Limits
from parley_protocol.methods import Method
from parley_protocol.negotiation import Agreement, negotiate, satisfies
from parley_protocol.release import VERSION
from parley_protocol.versions import CAPABILITIES, PROTOCOLS

_SINCE = {each.name: each.since for each in notifications.SENT}


class Outlet(Protocol):
    """A session's way to its client."""

    async def wait_for_room(self) -> None:
        """Wait until the client has taken most of what was sent before."""

    def send_all(self, messages: Iterable[object]) -> None: ...

    def drop(self, reason: str) -> None:
        """Close the connection at once, and log why."""


class Session:
    """What the daemon knows of one connection: the state of its handshake, its caller, its requests."""

    def __init__(self, limits: Limits, outlet: Outlet) -> None:
        self.id = f"sess_{secrets.token_hex(16)}"
        self.state = State.NEW
        self.peer_pid = 0
        self.agreement = Agreement(PROTOCOLS[0], {}, {})
        self.caller = Caller(self.id, {})
        self.in_flight: dict[RequestId, Callable[[], None]] = {}
        """How to cancel each request that is being served."""
        self.on_end: dict[str, Callable[[], object]] = {}
        self._limits = limits
        self.outlet = outlet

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
            hello.own_jobs_only,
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

    def speaks(self, protocol: str) -> bool:
        """Return whether the session's protocol is at least that version."""
        return satisfies(self.agreement.protocol, protocol)

    def notify(self, method: str, params: Iterable[object]) -> None:
        """Send one notification for each of `params`, unless the session's protocol is too old to know them."""
        if self.speaks(_SINCE[method]):
            self.outlet.send_all({"jsonrpc": "2.0", "method": method, "params": each} for each in params)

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
        if hello.own_jobs_only:
            raise ParleyError.invalid_params("`own_jobs_only` needs `roots`, the folders whose jobs are your own.")
        return None
    if not all(root.startswith("/") and _fits_the_system(root) for root in hello.roots):
        raise ParleyError.invalid_params("`roots` must be absolute paths.")
    return tuple(map(real_path, hello.roots))


def _fits_the_system(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        return False
