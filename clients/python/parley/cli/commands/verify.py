"""`parley verify`."""

import sys
from typing import BinaryIO, Unpack

import click
from click.core import ParameterSource

from parley import Client
from parley.cli.arguments.completion import job_ids
from parley.cli.arguments.files import decode_diff
from parley.cli.arguments.options import detach_option, resolve_last_job, timeout_option
from parley.cli.output import terminal
from parley.cli.output.results import LEAST_VERDICT, report_verification, show_started
from parley.options import VerifyOptions
from parley_protocol.evidence import VERDICTS, Verdict

_CHANGES = ("staged", "commit", "range", "base", "patch", "job")


@click.command(short_help="Say what your tests show about a change.")
@click.option("--check", metavar="COMMAND", help="The shell command that runs your tests. Default: the project's.")
@click.option("--staged", is_flag=True, help="Verify what is staged.")
@click.option("--commit", metavar="REV", help="Verify one commit.")
@click.option("--range", metavar="A..B", help="Verify the commits that B has and A lacks.")
@click.option("--base", metavar="REF", help="Verify all since this branch left REF, committed or not.")
@click.option("--patch", "patch_file", type=click.File("rb"), help="Verify a diff. - is stdin.")
@click.option(
    "--job",
    metavar="JOB",
    shell_complete=job_ids,
    callback=resolve_last_job,
    help="Verify a candidate's patch, or a delegation's best.",
)
@click.option(
    "--at-least",
    type=click.Choice(VERDICTS, case_sensitive=False),
    default=LEAST_VERDICT,
    help=f"Exit with 0 from this verdict up. The best is first. Default: {LEAST_VERDICT}.",
)
@timeout_option("For each run of the check. Default: 900.", default=900, flag="--check-timeout")
@detach_option
@terminal.json_option
def verify(patch_file: BinaryIO | None, at_least: Verdict, **options: Unpack[VerifyOptions]) -> None:
    """Say what your tests show about your uncommitted changes, test by test. No model is asked."""
    has_least = click.get_current_context().get_parameter_source("at_least") != ParameterSource.DEFAULT
    if options["detach"] and has_least:
        raise click.UsageError("--at-least needs the result, which --detach does not wait for.")
    if patch_file:
        options["patch"] = decode_diff(patch_file.read())
    chosen = [name for name in _CHANGES if options.get(name) not in (None, False)]
    if len(chosen) > 1:
        raise click.UsageError(f"--{chosen[0]} and --{chosen[1]} are two different changes. Give one.")
    with Client(name="parley") as client:
        with terminal.status_line("verifying") as options["on_progress"]:
            result = client.verify(**options)
        if options["detach"]:
            show_started(client.job(result.job_id, limit=0))
            return
    sys.exit(report_verification(result, at_least))
