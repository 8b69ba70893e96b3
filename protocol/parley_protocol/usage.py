"""Messages of `agents.usage`. Null always means unknown: the CLI did not say."""

from typing import Annotated

from msgspec import Meta, Struct

from parley_protocol.params import Params


class UsageParams(Params, frozen=True):
    """The parameters of `agents.usage`."""

    days: Annotated[float, Meta(gt=0, le=36_500, description="How far to look back.")] = 7


class Window(Struct, frozen=True):
    """A span of time for which a subscription has a quota, as its CLI last reported it."""

    name: str
    used_percent: float
    resets_at: str | None = None


class Totals(Struct, kw_only=True):
    """What some jobs used. `cost_usd` is at the provider's list prices, even under a subscription."""

    jobs: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class DayUsage(Totals, kw_only=True):
    """One agent's day, in the client's time zone."""

    date: str


class AgentUsage(Totals, kw_only=True):
    """What one agent has used through Parley, and what is left of its account's quota."""

    agent: str
    limited_until: str | None = None
    windows: list[Window] = []
    days: list[DayUsage] = []


class UsageSummary(Struct):
    """The result of `agents.usage`."""

    agents: list[AgentUsage]
