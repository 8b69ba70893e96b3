"""The list of commands, and what becomes of an error in any of them."""

from typing import Any

import click

from parley import hook as hooks
from parley.cli.commands.agents import agents
from parley.cli.commands.ask import ask, consult
from parley.cli.commands.connect import connect
from parley.cli.commands.conversations import conversations
from parley.cli.commands.daemon import daemon
from parley.cli.commands.delegate import delegate, init
from parley.cli.commands.doctor import doctor
from parley.cli.commands.install import completion, install, uninstall
from parley.cli.commands.jobs import jobs
from parley.cli.commands.meet import meet
from parley.cli.commands.registry import registry
from parley.cli.commands.review import review
from parley.cli.commands.usage import usage
from parley.cli.commands.verify import verify
from parley.cli.output import terminal
from parley_protocol.errors import ParleyError
from parley_protocol.release import VERSION

_INTERRUPTED = 130


class _Parley(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ParleyError as error:
            terminal.show_error(error)
            ctx.exit(1)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)


@click.group(
    cls=_Parley,
    commands=[
        ask,
        consult,
        review,
        delegate,
        verify,
        init,
        meet,
        agents,
        jobs,
        conversations,
        usage,
        daemon,
        connect,
        registry,
        install,
        uninstall,
        doctor,
        completion,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION)
def parley() -> None:
    """Ask the AI CLIs on this computer, safely."""


@parley.group()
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
