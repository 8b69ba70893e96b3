"""`parley meet` and `parley review`, and `parley ask` with several agents."""

import sys
from collections.abc import Sequence

import click

from parley import Client
from parley.cli import terminal
from parley.cli.inputs import agents_option, timeout_option
from parley.cli.jobs import show_started, show_text
from parley.cli.sarif import to_sarif
from parley.shared_options import SharedOptions
from parley_protocol.panels import SEVERITIES, ConsensusType, Severity

detach_option = click.option("--detach", is_flag=True, help="Print the job's id and return at once.")


def ask_panel(client: Client, prompt: str, agents: Sequence[str], shared: SharedOptions, detach: bool) -> None:
    with terminal.status_line("asking") as show_progress:
        result = client.ask_panel(prompt, agents=agents, detach=detach, on_progress=show_progress, **shared)
    if detach:
        show_started(client.job(result.job_id, limit=0))
        return
    if terminal.wants_json():
        terminal.show_json(result)
    else:
        for agent, answer in result.responses.items():
            facts = terminal.facts(agent, answer.model, answer.duration, answer.usage)
            terminal.show_answer(f"## {facts}")
            if text := answer.response or answer.partial_text:
                terminal.show_answer(text)
            if answer.next_offset:
                terminal.note(f"The rest: parley jobs show {answer.job_id}")
            if answer.error:
                terminal.write(f"Failed: {answer.error}\n{answer.suggestion}\n")
            terminal.write("\n")
    sys.exit(not any(answer.success for answer in result.responses.values()))


@click.command()
@click.argument("topic", nargs=-1, required=True)
@agents_option("Who takes part. Default: the installed agents.")
@click.option("--rounds", type=click.IntRange(1, 20), default=5, show_default=True, help="At most this many.")
@click.option(
    "--consensus", type=click.Choice(["unanimous", "supermajority", "majority"]), default="unanimous", show_default=True
)
@timeout_option("For each round. Default: 300.", default=300)
@detach_option
@terminal.json_option
def meet(
    topic: tuple[str, ...], agents: list[str], rounds: int, consensus: ConsensusType, timeout: float, detach: bool
) -> None:
    """Let agents discuss a proposal and vote on it."""
    with Client(name="parley") as client:
        with terminal.status_line("meeting") as show_progress:
            meeting = client.meet(
                " ".join(topic),
                agents=agents,
                max_rounds=rounds,
                consensus_type=consensus,
                timeout_per_round=timeout,
                detach=detach,
                on_progress=show_progress,
            )
        if detach:
            show_started(client.job(meeting.meeting_id, limit=0))
        elif terminal.wants_json():
            terminal.show_json(meeting)
        else:
            show_text(client, client.job(meeting.meeting_id))
    if meeting.error_message:
        terminal.note(f"parley: {meeting.error_message}")
        sys.exit(1)


@click.command()
@agents_option("Who reviews. Default: the installed agents.")
@click.option("--base", metavar="REF", help="Review this branch's commits since REF, not the uncommitted changes.")
@click.option("--focus", default="", help="What to look at above all.")
@timeout_option("For each reviewer. Default: 1800.")
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES, case_sensitive=False),
    help="Exit with 1 if a verified finding is at least this severe.",
)
@click.option("--sarif", is_flag=True, help="Print SARIF 2.1.0.")
@detach_option
@terminal.json_option
def review(
    agents: list[str],
    base: str | None,
    focus: str,
    timeout: float | None,
    fail_on: Severity | None,
    sarif: bool,
    detach: bool,
) -> None:
    """Have several agents review your changes, and check what they find against the code."""
    if detach and (sarif or fail_on):
        raise click.UsageError("--sarif and --fail-on need the result, which --detach does not wait for.")
    with Client(name="parley") as client:
        with terminal.status_line("reviewing") as show_progress:
            result = client.review(
                agents=agents, base=base, focus=focus, timeout=timeout, detach=detach, on_progress=show_progress
            )
        if detach and result.job_id:
            show_started(client.job(result.job_id, limit=0))
        elif sarif or terminal.wants_json():
            terminal.show_json(to_sarif(result) if sarif else result)
        elif result.job_id:
            show_text(client, client.job(result.job_id))
        else:
            left_out = "".join(f"Left out: {file} ({reason})\n" for file, reason in result.left_out.items())
            terminal.write(f"{left_out}{result.message}\n")
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on else ()
    sys.exit(bool(result.unreviewed) or any(each.verified and each.severity in failing for each in result.findings))
