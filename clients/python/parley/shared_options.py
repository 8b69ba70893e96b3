"""Generated from parley_protocol.agents.RunOptions by scripts/generate.py. Do not edit."""

from typing import Any, Literal, TypedDict

from parley_protocol.agents import Attachment


class SharedOptions(TypedDict, total=False):
    """How an agent is run, whether it is asked alone or in a panel."""

    system_prompt: str | None
    timeout: float | None
    skip_git_repo_check: bool
    fallback: list[str] | None
    ignore_cooldown: bool
    effort: Literal["minimal", "low", "medium", "high", "xhigh", "max"] | None
    schema: dict[str, Any] | None
    files: list[str]
    attachments: list[Attachment]
    max_tokens: int | None
    max_seconds: float | None
    wait_for_quota: bool
