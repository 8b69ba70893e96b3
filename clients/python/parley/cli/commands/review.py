"""`parley review`."""

import re
import sys
from typing import BinaryIO, Literal, Unpack

import click
from click.core import ParameterSource

from parley import Client
from parley.cli.arguments.completion import agent_names, job_ids
from parley.cli.arguments.files import decode_diff, read_optional_stdin
from parley.cli.arguments.options import (
    agents_option,
    bounds_options,
    detach_option,
    fallback_option,
    resolve_last_job,
    timeout_option,
)
from parley.cli.output import terminal
from parley.cli.output.results import report_review, show_started
from parley.options import ReviewOptions
from parley_protocol.reviews import SEVERITIES, Dismissals

_DIFF = re.compile(r"^(diff --git |--- .*\n\+\+\+ )", re.M)


def _parse_require(_context: click.Context, _option: click.Parameter, value: str | None) -> int | Literal["all"] | None:
    if value is None or value == "all":
        return "all" if value else None
    if not value.isdecimal() or int(value) < 1:
        raise click.BadParameter("it must be a number above 0, or `all`.")
    return int(value)


@click.command(short_help="Have agents review a change, and prove what they find.")
@click.argument("paths", nargs=-1)
@agents_option("Who reviews. Default: the project's agents, or the installed ones.")
@click.option("--staged", is_flag=True, help="Review what is staged.")
@click.option("--commit", metavar="REV", help="Review one commit.")
@click.option("--range", metavar="A..B", help="Review the commits that B has and A lacks.")
@click.option("--base", metavar="REF", help="Review this branch's commits since REF.")
@click.option("--with-uncommitted", is_flag=True, help="With --base: the uncommitted changes too.")
@click.option("--patch", "patch_file", type=click.File("rb"), help="Review a diff. One that is piped in needs no flag.")
@click.option(
    "--job",
    metavar="JOB",
    shell_complete=job_ids,
    callback=resolve_last_job,
    help="Review a candidate's patch, or a delegation's best.",
)
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave these files out. May be repeated.")
@click.option("--intent", default="", help="What the change is for. Default: its commit messages.")
@click.option("--focus", default="", help="What to look at above all.")
@timeout_option("For each reviewer. Default: 1800.")
@click.option("--prove", is_flag=True, help="Have another agent write a test for each finding, and run it.")
@click.option("--prover", metavar="AGENT", shell_complete=agent_names, help="Who does that.")
@click.option("--max-proofs", type=click.IntRange(1, 100), default=8, show_default=True, metavar="N")
@click.option("--fix", is_flag=True, help="Prove the findings, and gather the tests and fixes as one patch.")
@click.option("--rounds", type=click.IntRange(1, 10), default=3, show_default=True, metavar="N", help="For --fix.")
@click.option("--check", metavar="COMMAND", help="The tests that a fix must not break. Default: the project's.")
@timeout_option("For each run of a test command. Default: 900.", default=900, flag="--check-timeout")
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES, case_sensitive=False),
    help="Exit with 1 if a verified finding is at least this severe.",
)
@click.option("--reproduced-only", is_flag=True, help="A finding that --prove has refuted passes the gate.")
@click.option(
    "--require",
    callback=_parse_require,
    metavar="N|all",
    help="How many reviewers must read each file. Default: 1, or half of them with --fail-on.",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["markdown", "sarif", "rdjson"]),
    help="Print a pull request's comment, SARIF 2.1.0, or input for reviewdog.",
)
@click.option("--sarif", is_flag=True, help="The same as --format sarif.")
@click.option("--dismiss", metavar="FINDING", help="Remember that this finding is not wanted.")
@click.option("--reason", default="", help="With --dismiss: why. Later reviewers are told.")
@click.option("--restore", metavar="FINDING", help="Take a dismissal back.")
@click.option("--dismissed", is_flag=True, help="List the dismissed findings.")
@fallback_option
@bounds_options
@detach_option
@terminal.json_option
def review(
    patch_file: BinaryIO | None,
    output_format: str | None,
    sarif: bool,
    dismiss: str | None,
    reason: str,
    restore: str | None,
    dismissed: bool,
    **options: Unpack[ReviewOptions],
) -> None:
    """Have several agents review your uncommitted changes, or those in PATHS, and check what they find."""
    if reason and not dismiss:
        raise click.UsageError("--reason goes with --dismiss.")
    output_format = output_format or ("sarif" if sarif else None)
    if not options["fix"] and click.get_current_context().get_parameter_source("rounds") != ParameterSource.DEFAULT:
        raise click.UsageError("--rounds goes with --fix.")
    if options["detach"] and (output_format or options["fail_on"]):
        raise click.UsageError("--format, --sarif and --fail-on need the result, which --detach does not wait for.")
    with Client(name="parley") as client:
        if finding := dismiss or restore:
            _show_dismissals(client.dismiss(finding, reason=reason, restore=not dismiss))
        elif dismissed:
            _show_dismissals(client.dismissals())
        else:
            _review(client, options, patch_file, output_format)


def _review(client: Client, options: ReviewOptions, patch_file: BinaryIO | None, output_format: str | None) -> None:
    options["paths"] = list(options["paths"])
    options["exclude"] = list(options["exclude"])
    options["prove"] = options["prove"] or bool(options["prover"])
    if patch_file:
        options["patch"] = decode_diff(patch_file.read())
    elif not (options["staged"] or options["commit"] or options["range"] or options["base"] or options["job"]):
        options["patch"] = _piped_diff()
    with terminal.status_line("reviewing") as show_progress:
        options["on_progress"] = show_progress
        result = client.review(**options)
    if options["detach"] and result.job_id:
        show_started(client.job(result.job_id, limit=0))
        return
    sys.exit(report_review(result, output_format))


def _piped_diff() -> str | None:
    """Return the diff that is piped in, or None if there is none.

    A git hook's stdin has other things in it, and a CI step's may stay open with nothing.
    """
    text = decode_diff(read_optional_stdin())
    if _DIFF.search(text):
        return text
    if text.strip():
        terminal.note("The piped input is no diff, so the uncommitted changes are reviewed.")
    return None


def _show_dismissals(dismissals: Dismissals) -> None:
    if terminal.wants_json():
        terminal.show_json(dismissals)
    elif dismissals.findings:
        rows = ((each.id, each.file, each.title, each.reason or "") for each in dismissals.findings)
        terminal.show_table(("Dismissed", "File", "Finding", "Reason"), rows)
    else:
        terminal.note("No finding is dismissed in this repository.")
