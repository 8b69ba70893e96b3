"""`parley delegate`."""

import sys
from typing import Unpack

import click

from parley import Client
from parley.cli.arguments.completion import agent_names, job_ids
from parley.cli.arguments.options import agents_option, detach_option, fallback_option, resolve_last_job, timeout_option
from parley.cli.output import terminal
from parley.cli.output.results import report_delegation, show_started
from parley.options import DelegateOptions


@click.command()
@click.argument("task", nargs=-1, required=True)
@agents_option("Who tries it. Default: `default_agent`, or the first one installed.")
@click.option("--check", metavar="COMMAND", help="A shell command that must pass, such as your tests.")
@click.option("--best-of", type=click.IntRange(1), metavar="N", help="Make N candidates, taking the agents in turn.")
@click.option("--retries", type=click.IntRange(0), default=0, metavar="N", help="Hand a failing check back N times.")
@click.option("--judge", metavar="AGENT", shell_complete=agent_names, help="Who ranks the candidates that pass.")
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
