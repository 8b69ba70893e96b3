"""The list of commands, and what becomes of an error in any of them."""

from typing import Any

import click

from parley.cli.commands.agents import agents
from parley.cli.commands.ask import ask, consult
from parley.cli.commands.connect import connect
from parley.cli.commands.conversations import conversations
from parley.cli.commands.daemon import daemon
from parley.cli.commands.delegate import delegate, init
from parley.cli.commands.doctor import doctor
from parley.cli.commands.hook import hook
from parley.cli.commands.install import completion, install, uninstall
from parley.cli.commands.jobs.group import jobs
from parley.cli.commands.meet import meet
from parley.cli.commands.registry import registry
from parley.cli.commands.review import review
from parley.cli.commands.usage import usage
from parley.cli.commands.verify import verify
from parley.cli.output import terminal
from parley_protocol.errors import ParleyError
from parley_protocol.release import VERSION

_INTERRUPTED = 130


_SECTIONS: dict[str, list[click.Command]] = {
    "Start here": [ask, verify, review, delegate],
    "Follow the work, and take a patch": [jobs, conversations, usage],
    "Set up": [init, install, uninstall, agents, doctor, completion],
    "Other ways to ask": [consult, meet],
    "For programs": [daemon, connect, registry, hook],
}


class _Parley(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                room = formatter.width - width - 4
                formatter.write_dl([(f"{each.name:<{width}}", each.get_short_help_str(room)) for each in commands])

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
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION)
def parley() -> None:
    """Ask the AI CLIs on this computer, have them review and edit, and let your tests decide.

    With no account, try `parley ask -a demo hello`.
    """
