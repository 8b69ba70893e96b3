"""`parley meet`, and `parley ask` with several agents."""

import sys
from collections.abc import Sequence

import click

from parley import Client
from parley.cli import terminal
from parley.cli.inputs import agents_option, timeout_option
from parley.cli.jobs import show_started, show_text
from parley.shared_options import SharedOptions
from parley_protocol.panels import ConsensusType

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
            facts = terminal.facts(answer.agent or agent, answer.model, answer.duration, answer.usage)
            terminal.show_answer(f"## {facts}")
            terminal.show_warnings(answer.warnings)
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
