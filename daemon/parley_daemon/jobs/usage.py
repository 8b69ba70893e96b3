"""Adds and subtracts the tokens and the cost that turns have used."""

from collections.abc import Iterable

from msgspec.structs import asdict

from parley_daemon.agents.output.events import TOKEN_FIELDS, UsageReport
from parley_protocol.agents import Usage


def total_usage(usages: Iterable[Usage | None]) -> Usage | None:
    """Return the sum of the usages that are known, or None if none is."""
    known = [usage for usage in usages if usage]
    if not known:
        return None
    tokens = {name: sum(getattr(usage, name) for usage in known) for name in TOKEN_FIELDS}
    costs = [usage.cost_usd for usage in known if usage.cost_usd is not None]
    return Usage(**tokens, cost_usd=sum(costs) if costs else None)


def usage_of_turn(report: UsageReport, earlier_turns: Usage) -> Usage:
    """Return what one turn has used.

    Some CLIs count from the start of the conversation, so the earlier turns are subtracted from those fields.
    """
    fields = asdict(report.usage)
    for name in report.cumulative:
        if fields[name] is not None:
            fields[name] = max(fields[name] - (getattr(earlier_turns, name) or 0), 0)
    return Usage(**fields)
