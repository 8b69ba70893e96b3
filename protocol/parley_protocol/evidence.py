"""What a project's tests show about a change. Verifications, candidates and proofs all carry it."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

Verdict = Literal["proved", "tested", "untested", "weakened", "inconclusive", "broken"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""From the best to the worst."""

ListName = Literal[
    "fixed", "proving", "dependent", "inert", "updated", "weakened", "broken", "still_failing", "flaky", "skipped"
]
LIST_NAMES: tuple[ListName, ...] = get_args(ListName)


class ListedTest(Struct, omit_defaults=True):
    """One test. `message` is its failure, the reason why it was skipped, or how it was weakened."""

    id: str
    file: str | None = None
    message: str | None = None


class Evidence(Struct, kw_only=True):
    """A verdict, and the tests that it rests on. It never says that the change is what was wanted."""

    verdict: Verdict
    reason: str
    per_test: Annotated[bool, Meta(description="If false, the whole check counts as one test.")]
    tests: Annotated[dict[ListName, list[ListedTest]], Meta(description="Every list is there. A long one is cut.")]
    counts: Annotated[dict[ListName, int], Meta(description="The length of each list before it was cut.")]


def is_at_least(verdict: Verdict, least: Verdict) -> bool:
    """Return whether `verdict` is `least` or a better one."""
    return VERDICTS.index(verdict) <= VERDICTS.index(least)
