"""`parley ask` and `parley consult`."""

import sys
import time
from typing import Unpack, cast

import click

from parley import Client
from parley.cli.arguments.files import TakesFiles, files_option, no_stdin_option, read_inputs
from parley.cli.arguments.options import agents_option, detach_option, fallback_option, run_options
from parley.cli.output import terminal
from parley.cli.output.results import report_answer, report_consultation, report_panel, show_started, show_text
from parley.options import AskOptions
from parley.shared_options import SharedOptions
from parley_protocol.errors import ParleyError

_conversation_option = click.option(
    "--conversation", metavar="NAME", help="Continue the conversation of this name, or begin it."
)


@click.command(cls=TakesFiles)
@click.argument("prompt", nargs=-1)
@agents_option("Whom to ask; several are asked at once. Default: `default_agent`, or the first one installed.")
@click.option("--all", "everyone", is_flag=True, help="Ask all the installed agents.")
@files_option
@no_stdin_option
@click.option("--model", help="The agent's model, if not its own default.")
@run_options
@click.option("--write", is_flag=True, help="Allow edits inside this folder.")
@_conversation_option
@detach_option
@terminal.json_option
def ask(
    prompt: tuple[str, ...],
    agents: list[str],
    everyone: bool,
    file_names: tuple[str, ...],
    no_stdin: bool,
    write: bool,
    model: str | None,
    conversation: str | None,
    detach: bool,
    **shared: Unpack[SharedOptions],
) -> None:
    """Ask an agent. Piped input is added to the prompt, and Ctrl-C cancels the job."""
    started = time.monotonic()
    inputs = read_inputs(file_names, has_prompt=bool(prompt), no_stdin=no_stdin, timeout=shared["timeout"])
    shared["files"] = inputs.files
    shared["attachments"] = inputs.attachments
    if shared["timeout"]:  # the wait for piped input counts, in whole seconds
        shared["timeout"] = max(shared["timeout"] - int(time.monotonic() - started), 0.001)
    text = "\n\n".join(filter(None, (" ".join(prompt), inputs.text)))
    if not (text.strip() or inputs.files or inputs.attachments):
        raise click.UsageError("Give a prompt, as an argument or on stdin.")
    if everyone or len(agents) > 1:
        if write or model or conversation:
            raise click.UsageError(
                "--write, --model and --conversation are for one agent. In a panel, write -a AGENT:MODEL."
            )
        _ask_panel(text, [] if everyone else agents, shared, detach)
    else:
        options = cast(AskOptions, {**shared, "model": model, "conversation": conversation})
        options["agent"] = agents[0] if agents else None
        options["access"] = "write" if write else "read"
        _ask_one(text, options, detach)


def _ask_one(text: str, options: AskOptions, detach: bool) -> None:
    with Client(name="parley") as client:
        if detach:
            show_started(client.start(text, **options))
            return
        try:
            with terminal.status_line(options["agent"] or "asking") as show_progress:
                answer = client.ask(text, on_progress=show_progress, **options)
        except ParleyError as error:
            if error.data.get("limit") != "message_bytes" or "job_id" not in error.data or terminal.wants_json():
                raise
            show_text(client, client.job(error.data["job_id"]))
            return
    sys.exit(report_answer(answer, has_schema=options["schema"] is not None))


def _ask_panel(text: str, agents: list[str], shared: SharedOptions, detach: bool) -> None:
    with Client(name="parley") as client:
        with terminal.status_line("asking") as show_progress:
            panel = client.ask_panel(text, agents=agents, detach=detach, on_progress=show_progress, **shared)
        if detach:
            show_started(client.job(panel.job_id, limit=0))
            return
    sys.exit(report_panel(panel))


@click.command(cls=TakesFiles)
@click.argument("query", nargs=-1, required=True)
@click.option("--context", default="", help="Background for the question. Files and piped input are added to it.")
@files_option
@no_stdin_option
@click.option("--comparison/--no-comparison", default=True, help="Ask for analysis, advice, concerns and alternatives.")
@click.option("--force", is_flag=True, help="Consult even where `enabled` is false.")
@_conversation_option
@fallback_option
@terminal.json_option
def consult(
    query: tuple[str, ...],
    context: str,
    file_names: tuple[str, ...],
    no_stdin: bool,
    comparison: bool,
    force: bool,
    conversation: str | None,
    fallback: list[str] | None,
) -> None:
    """Get Gemini's second opinion."""
    inputs = read_inputs(file_names, has_prompt=True, no_stdin=no_stdin, timeout=None)
    context = "\n\n".join(filter(None, (context, inputs.text)))
    with Client(name="parley") as client, terminal.status_line("gemini") as show_progress:
        terminal.show_warnings(client.gemini_status().warnings)
        result = client.consult(
            " ".join(query),
            context=context,
            comparison_mode=comparison,
            force_consult=force,
            fallback=fallback,
            conversation=conversation,
            files=inputs.files,
            attachments=inputs.attachments,
            on_progress=show_progress,
        )
    sys.exit(report_consultation(result))
