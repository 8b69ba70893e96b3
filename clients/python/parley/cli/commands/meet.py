"""`parley meet`."""

import sys
from typing import Unpack

import click

from parley import Client
from parley.cli.arguments.options import agents_option, bounds_options, detach_option, timeout_option
from parley.cli.output import terminal
from parley.cli.output.results import report_meeting, show_started
from parley.options import Bounds
from parley_protocol.panels import ConsensusType


@click.command()
@click.argument("topic", nargs=-1, required=True)
@agents_option("Who takes part. Default: the installed agents.")
@click.option("--rounds", type=click.IntRange(1, 20), default=5, show_default=True, help="At most this many.")
@click.option(
    "--consensus", type=click.Choice(["unanimous", "supermajority", "majority"]), default="unanimous", show_default=True
)
@timeout_option("For each round. Default: 300.", default=300)
@bounds_options
@detach_option
@terminal.json_option
def meet(
    topic: tuple[str, ...],
    agents: list[str],
    rounds: int,
    consensus: ConsensusType,
    timeout: float,
    detach: bool,
    **bounds: Unpack[Bounds],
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
                **bounds,
            )
        if detach:
            show_started(client.job(meeting.meeting_id, limit=0))
            return
        sys.exit(report_meeting(client, meeting))
