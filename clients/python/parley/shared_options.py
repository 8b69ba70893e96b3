"""Generated from parley_protocol.agents.RunOptions by scripts/generate.py. Do not edit."""

from typing import TypedDict


class SharedOptions(TypedDict, total=False):
    """How an agent is run, whether it is asked alone or in a panel."""

    system_prompt: str | None
    timeout: float | None
    skip_git_repo_check: bool
    fallback: list[str] | None
    ignore_cooldown: bool
