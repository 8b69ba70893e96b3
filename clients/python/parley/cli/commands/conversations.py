"""`parley conversations`."""

import shutil
import sys

import click

from parley import Client
from parley.cli.output import terminal
from parley.cli.output.job_table import short_folder
from parley.cli.output.results import with_all_text
from parley_common.markdown import closed

_OTHER_COLUMNS = 45


@click.group(invoke_without_command=True)
@click.option("--all", "everywhere", is_flag=True, help="Those of every folder.")
@terminal.json_option
@click.pass_context
def conversations(context: click.Context, everywhere: bool) -> None:
    """List this repository's conversations, or show or remove one."""
    if context.invoked_subcommand:
        return
    with Client(name="parley") as client:
        found = client.conversations(cwd=None if everywhere else ".")
    if terminal.wants_json():
        terminal.show_json(found)
    elif found.conversations:
        rows = (
            (
                each.name,
                each.agent,
                str(each.turns),
                terminal.local_time(each.updated_at),
                short_folder(each.folder) if everywhere else each.summary,
            )
            for each in found.conversations
        )
        headings = "Name", "Agent", "Turns", "Last", "Folder" if everywhere else "Began with"
        longest = max(len(each.name) + len(each.agent) for each in found.conversations)
        if sys.stdout.isatty() and shutil.get_terminal_size().columns < longest + _OTHER_COLUMNS:
            terminal.show_table((*headings[:2], headings[4]), ((*row[:2], row[4]) for row in rows), cut_last=True)
        else:
            terminal.show_table(headings, rows, cut_last=True)
    else:
        terminal.note("There are no conversations here. `parley ask --conversation NAME` begins one.")


@conversations.command()
@click.argument("name")
@terminal.json_option
def show(name: str) -> None:
    """Print a conversation, as Markdown."""
    with Client(name="parley") as client:
        turns = [
            with_all_text(client, client.job(each.job_id, with_prompt=True)) for each in client.conversation(name).turns
        ]
    if terminal.wants_json():
        terminal.show_json({"name": name, "turns": turns})
        return
    blocks = [f"# {name}"]
    for turn in turns:
        blocks += [
            "## You",
            closed(turn.prompt or "(The prompt was not stored.)"),
            f"## {turn.agent}",
            closed(turn.text),
        ]
        blocks += [] if turn.status == "completed" else [f"*{turn.status.capitalize()}.* {turn.error or ''}"]
    terminal.show_answer("\n\n".join(filter(None, blocks)))


@conversations.command()
@click.argument("name")
@terminal.json_option
def remove(name: str) -> None:
    """Delete a conversation and its jobs."""
    with Client(name="parley") as client:
        deleted = client.remove_conversation(name)
    if terminal.wants_json():
        terminal.show_json(deleted)
    else:
        terminal.write(f"Removed {name}.\n")
