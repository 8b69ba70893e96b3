"""`parley usage`."""

import re

import click

from parley import Client
from parley.cli.output import terminal
from parley_protocol.usage import AgentUsage, Totals

_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "": 1}
_BAR_WIDTH = 20


def _in_days(_context: click.Context, _option: click.Parameter, value: str) -> float:
    span = re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?([hdw]?)", value.strip().lower())
    if span is None or not float(span[1]):
        raise click.BadParameter("write it as 12h, 7d or 4w.")
    return float(span[1]) * _DAYS[span[2]]


@click.command(short_help="Show what each agent has used, and its quota.")
@click.option("--since", "days", default="7d", show_default=True, callback=_in_days, help="How far to look back.")
@terminal.json_option
def usage(days: float) -> None:
    """Show what each agent has used through Parley, and how much of its quota is left."""
    with Client(name="parley") as client:
        summary = client.usage(days=days)
    if terminal.wants_json():
        terminal.show_json(summary)
        return
    rows = []
    for agent in summary.agents:
        rows += [(agent.agent, day.date, *_amounts(day)) for day in agent.days]
        rows += [(agent.agent, "total", *_amounts(agent))] if len(agent.days) > 1 else []
    if rows:
        terminal.show_table(("Agent", "Day", "Jobs", "Tokens in", "Tokens out", "Cost"), rows)
    terminal.write("\n" if rows else "No agent was asked in that time.\n\n")
    terminal.show_table(("Agent", "Quota", "Used", "Resets"), [row for each in summary.agents for row in _quotas(each)])


def _amounts(totals: Totals) -> list[str]:
    counts = ["unknown" if count is None else f"{count:,}" for count in (totals.input_tokens, totals.output_tokens)]
    return [f"{totals.jobs:,}", *counts, "unknown" if totals.cost_usd is None else f"${totals.cost_usd:,.2f}"]


def _quotas(agent: AgentUsage) -> list[tuple[str, ...]]:
    """Return an agent's rows of the quota table: one for each window, and one if its quota is spent."""
    rows: list[tuple[str, ...]] = []
    for window in agent.windows:
        filled = round(min(max(window.used_percent, 0), 100) / 100 * _BAR_WIDTH)
        bar = f"{'█' * filled}{'░' * (_BAR_WIDTH - filled)} {window.used_percent:.0f}%"
        reset = terminal.local_time(window.resets_at) if window.resets_at else "unknown"
        rows.append((agent.agent, window.name.replace("_", " "), bar, reset))
    if agent.limited_until:
        rows.append((agent.agent, "limited", "spent", terminal.local_time(agent.limited_until)))
    return rows or [(agent.agent, "unknown", "", "")]
