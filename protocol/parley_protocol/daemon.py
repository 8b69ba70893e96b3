"""Messages of the methods that need no handshake. They only ever gain fields."""

from msgspec import Struct

from parley_protocol.params import Params


class NoParams(Params, frozen=True):
    pass


class Pong(Struct):
    pong: bool = True


class WarmProcess(Struct):
    agent: str
    pid: int | None
    jobs: int
    sessions: int
    memory_mb: int


class WarmPool(Struct):
    cap: int
    processes: list[WarmProcess]


class DaemonStatus(Struct):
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
    if_idle: bool = False


class ShutdownResult(Struct):
    stopping: bool
