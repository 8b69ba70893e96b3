"""Parley's Python client.

from parley import Client

with Client() as parley:
    print(parley.ask("Is this lock needed?", agent="gemini").text)
"""

from parley.async_client import AsyncClient
from parley.sync_client import Client
from parley_protocol.errors import ParleyError
from parley_protocol.release import VERSION as __version__

__all__ = ["AsyncClient", "Client", "ParleyError", "__version__"]
