"""`parley delegate`, `parley jobs check`, and `parley init`, which saves the check that they run."""

import sys
from pathlib import Path
from typing import Any, Unpack

import click
import msgspec

from parley import Client
from parley.cli.arguments.completion import agent_names, job_ids
from parley.cli.arguments.options import (
    agents_option,
    bounds_options,
    detach_option,
    fallback_option,
    job_argument,
    resolve_last_job,
    timeout_option,
)
from parley.cli.output import terminal
from parley.cli.output.results import report_delegation, show_started
from parley.options import DelegateOptions
from parley_protocol.delegation import ProjectInit
from parley_protocol.evidence import VERDICTS
from parley_protocol.methods import DELEGATION_INIT

_OUTPUT_LINES = 30

_at_least_option = click.option(
    "--at-least",
    type=click.Choice(VERDICTS),
    metavar="VERDICT",
    help=f"A patch qualifies by its verdict, and need not pass the check. From the best: {', '.join(VERDICTS)}.",
)
_no_cross_option = click.option("--no-cross", is_flag=True, help="Do not run each patch's tests on its rivals' code.")


@click.command(short_help="Have agents try a task, and get the best patch.")
@click.argument("task", nargs=-1, required=True)
@agents_option("Who tries it. Default: the project's agents, `default_agent`, or the first one installed.")
@click.option("--check", metavar="COMMAND", help="A shell command that must pass. Default: the project's.")
@click.option("--no-check", is_flag=True, help="Run no check, though the project has one.")
@click.option("--best-of", type=click.IntRange(1), metavar="N", help="Make N candidates, taking the agents in turn.")
@click.option("--retries", type=click.IntRange(0), default=0, metavar="N", help="Send a bad patch back N times.")
@_at_least_option
@_no_cross_option
@click.option("--first", is_flag=True, help="End the other candidates as soon as one qualifies.")
@click.option("--judge", metavar="AGENT", shell_complete=agent_names, help="Who ranks the patches that qualify.")
@agents_option("Who reviews the best patch. What they can prove is then mended.", flag="--review")
@click.option(
    "--rounds", type=click.IntRange(1, 10), default=3, metavar="N", help="The most rounds of that. Default: 3."
)
@click.option(
    "--continue",
    "continue_from",
    metavar="JOB",
    shell_complete=job_ids,
    callback=resolve_last_job,
    help="Send that candidate back, with TASK as your remarks.",
)
@timeout_option("For each try of an agent. Default: 1800.")
@timeout_option("For each run of the check. Default: 900.", default=900, flag="--check-timeout")
@fallback_option
@bounds_options
@detach_option
@terminal.json_option
def delegate(task: tuple[str, ...], **options: Unpack[DelegateOptions]) -> None:
    """Have agents try a task in private copies of this checkout, and get the best patch. A TASK of - is stdin."""
    text = sys.stdin.buffer.read().decode(errors="replace") if task == ("-",) else " ".join(task)
    with Client(name="parley") as client:
        with terminal.status_line("delegating") as options["on_progress"]:
            result = client.delegate(text, **options)
        if options["detach"]:
            show_started(client.job(result.job_id, limit=0))
            return
    sys.exit(report_delegation(result))


@click.command("check")
@job_argument
@click.option("--check", metavar="COMMAND", help="Another command. Default: the delegation's, or else the project's.")
@_at_least_option
@_no_cross_option
@timeout_option("For each run of the check. Default: 900.", default=900, flag="--check-timeout")
@terminal.json_option
def check_again(job_id: str, **options: Any) -> None:
    """Test a delegation's patches again, on the checkout as it is now, and rank them. No agent is asked."""
    with Client(name="parley") as client, terminal.status_line("checking") as on_progress:
        result = client.recheck(job_id, on_progress=on_progress, **options)
    sys.exit(report_delegation(result))


@click.command(short_help="Find this project's tests, try them, and save the command.")
@click.option("--check", metavar="COMMAND", help="The command that runs your tests. Default: one is proposed.")
@click.option("--dry-run", is_flag=True, help="Try the check and show the table, but write nothing.")
@timeout_option("For the run of the check. Default: 900.", default=900, flag="--check-timeout")
@terminal.json_option
def init(**options: object) -> None:
    """Find this project's check, try it on a copy in the sandbox, and save it in config.toml."""
    with Client(name="parley") as client, terminal.status_line("trying the check"):
        result = msgspec.convert(client.call(DELEGATION_INIT.name, {"cwd": str(Path.cwd()), **options}), ProjectInit)
    if terminal.wants_json():
        terminal.show_json(result)
    else:
        _show_init(result)
    sys.exit(0 if result.check and result.check.status == "passed" else 1)


def _show_init(result: ProjectInit) -> None:
    terminal.show_warnings(result.warnings)
    if result.check and result.check.status != "passed" and result.check.output.strip():
        terminal.note("\n".join(result.check.output.rstrip().splitlines()[-_OUTPUT_LINES:]) + "\n")
    terminal.write(f"{result.table}\n{result.message}\n")
    if result.other_checks:
        terminal.note(f"The project's files also suggest: {', '.join(f'`{each}`' for each in result.other_checks)}.")
