"""The limits that the Server Hello publishes."""

from msgspec import Struct

MIB = 1024 * 1024


class Limits(Struct, frozen=True):
    """The daemon's limits. Beyond one of them, a request gets a quick refusal that names it."""

    message_bytes: int = 32 * MIB
    nesting_depth: int = 64
    batch_size: int = 1000
    prompt_bytes: int = 8 * MIB
    answer_bytes: int = 256 * MIB
    page_bytes: int = 16_000
    queued_jobs: int = 1000
    agent_depth: int = 2
    handshake_seconds: float = 10
    stall_seconds: float = 10
    kill_seconds: float = 3
    job_events: int = 10_000
    candidates: int = 16
    patch_bytes: int = 64 * MIB
    check_output_bytes: int = 64 * 1024
    untracked_bytes: int = 1024 * MIB
    image_bytes: int = 20 * MIB
    attached_bytes: int = 64 * MIB
    matched_files: int = 500
    schema_bytes: int = 100_000
    kept_changes: int = 100_000


LIMITS = Limits()
