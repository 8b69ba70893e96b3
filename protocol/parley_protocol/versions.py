"""Every version that this code speaks. An addition raises the minor version of what it touches."""

from typing import Annotated

from msgspec import Meta

PROTOCOLS = ("1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.4.0")
STREAMING = "1.4.0"
"""The protocol that brought the stream of changes, idempotency keys, labels and `own_jobs_only`."""
CAPABILITIES = {
    "agents": "1.5.0",
    "gemini": "1.3.0",
    "jobs": "1.3.0",
    "conversations": "1.0.0",
    "panels": "1.2.0",
    "delegation": "1.1.0",
    "verification": "1.0.0",
    "code": "1.1.0",
    "registry": "1.2.0",
}

Version = Annotated[str, Meta(max_length=64, description="A semantic version, such as 1.0.0.")]
