"""`parley completion`."""

import click
from click.shell_completion import get_completion_class

from parley.cli.output import terminal


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for shell completion, as in `eval "$(parley completion bash)"`."""
    if kind := get_completion_class(shell):
        terminal.write(kind(context.find_root().command, {}, "parley", "_PARLEY_COMPLETE").source())
