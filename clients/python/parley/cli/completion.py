"""`parley completion`, and the names that only the daemon can complete."""

import contextlib
from collections.abc import Callable, Iterable

import click
from click.shell_completion import get_completion_class

from parley import Client
from parley.cli import terminal
from parley_protocol.errors import ParleyError


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for shell completion, as in `eval "$(parley completion bash)"`."""
    if kind := get_completion_class(shell):
        terminal.write(kind(context.find_root().command, {}, "parley", "_PARLEY_COMPLETE").source())


def agent_names(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    return _offer(lambda client: (agent.name for agent in client.agents().agents if agent.installed), typed)


def job_ids(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    return _offer(lambda client: (job.job_id for job in client.jobs().jobs), typed)


def _offer(names: Callable[[Client], Iterable[str]], typed: str) -> list[str]:
    with contextlib.suppress(ParleyError), Client(name="parley") as client:
        return [terminal.harmless(name) for name in names(client) if name.startswith(typed)]
    return []
