"""Parley's Python client: `from parley import Client`, or `AsyncClient` for asyncio."""

from importlib import import_module

from parley_protocol.release import VERSION as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parley.async_client import AsyncClient
    from parley.service import mcp_service
    from parley.sync_client import Client
    from parley_protocol.errors import ParleyError

__all__ = ["AsyncClient", "Client", "ParleyError", "__version__", "mcp_service"]

_HOMES = {
    "AsyncClient": "parley.async_client",
    "Client": "parley.sync_client",
    "ParleyError": "parley_protocol.errors",
    "mcp_service": "parley.service",
}


def __getattr__(name: str) -> object:
    """Import a public name on first use.

    The Stop hook runs after every turn, and mostly needs neither asyncio nor a client.
    """
    if name not in _HOMES:
        raise AttributeError(f"module 'parley' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
