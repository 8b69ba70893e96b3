"""`parley hook`."""

import click

from parley import hook as hooks


@click.group()
def hook() -> None:
    """Hooks for Claude Code."""


@hook.command()
def stop() -> None:
    """Read a Stop event on stdin, and consult Gemini if the reply is unsure or risky."""
    hooks.stop()


@hook.command("verify")
def verify_turn() -> None:
    """Read a Stop event on stdin, and tell Claude which tests its turn has broken or weakened."""
    hooks.verify()
