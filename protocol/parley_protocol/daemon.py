"""Messages of the methods that need no handshake. They only ever gain fields."""

from msgspec import Struct

from parley_protocol.params import Params


class NoParams(Params, frozen=True):
    """The parameters of a method that takes none."""


class Pong(Struct):
    """The result of `ping`."""

    pong: bool = True


class WarmProcess(Struct):
    """One agent process that is kept running."""

    agent: str
    pid: int | None
    jobs: int
    sessions: int
    memory_mb: int


class WarmPool(Struct):
    """The warm processes, and how many may be kept."""

    cap: int
    processes: list[WarmProcess]


class DaemonStatus(Struct):
    """The result of `daemon.status`."""

    pid: int
    version: str
    protocols: list[str]
    capabilities: dict[str, str]
    uptime: float
    clients: int
    active_jobs: int
    warnings: list[str] = []
    warm: WarmPool | None = None


class ShutdownParams(Params, frozen=True):
    """The parameters of `daemon.shutdown`."""

    if_idle: bool = False


class ShutdownResult(Struct):
    """The result of `daemon.shutdown`."""

    stopping: bool
