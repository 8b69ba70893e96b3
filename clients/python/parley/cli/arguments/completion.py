"""Shell completion for the names that only the daemon knows."""

import contextlib
from collections.abc import Callable, Iterable

import click

from parley import Client
from parley.cli.output import terminal
from parley_protocol.errors import ParleyError


def agent_names(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    return _matching_names(lambda client: (agent.name for agent in client.agents().agents if agent.installed), typed)


def job_ids(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    return _matching_names(lambda client: (job.job_id for job in client.jobs().jobs), typed)


def _matching_names(names: Callable[[Client], Iterable[str]], typed: str) -> list[str]:
    """Return the names that begin with what was typed, or none if the daemon cannot be asked."""
    with contextlib.suppress(ParleyError), Client(name="parley") as client:
        return [terminal.sanitize(name) for name in names(client) if name.startswith(typed)]
    return []
