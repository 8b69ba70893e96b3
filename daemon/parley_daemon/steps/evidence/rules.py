"""The rules from a test's outcomes to its lists, and from the lists to a verdict. There is no I/O here.

A test has an outcome on each of four trees:

                      the base's tests    the change's tests
    the base's code   base                without_code
    the change's code old_form            change

What holds, whatever the outcomes:
- A test counts for a change only if it passes with the change's code, and does not without it.
- A test that fails with the change is never passed over, unless it failed on the base too.
- A test that ran on the base, and is still written down, cannot stop running unnoticed.
"""

from collections.abc import Collection
from typing import Literal, NamedTuple, get_args

from parley_protocol.evidence import ListName, Verdict

Tree = Literal["base", "change", "without_code", "old_form"]
Outcome = Literal[
    "passed",
    "failed",
    "skipped",
    "unloadable",  # it could not be imported or compiled
    "absent",  # the run would have come to it, and had no such test
    "removed",  # it is absent since the change has taken it out
    "unknown",  # the run stopped before it
]


Column = tuple[Outcome, ...]


class Outcomes(NamedTuple):
    """One test's outcome on each tree."""

    base: Outcome
    change: Outcome
    without_code: Outcome
    old_form: Outcome


class Rule(NamedTuple):
    """A row of the table. It applies to a test whose four outcomes are among its first four columns."""

    base: Column
    change: Column
    without_code: Column
    old_form: Column
    lists: tuple[ListName, ...] | None
    """None where the outcomes do not say what became of the test."""
    rests_on: tuple[Tree, ...] = ()
    """The trees on which the test is run again before it counts."""

    def applies_to(self, outcomes: Outcomes) -> bool:
        columns = (self.base, self.change, self.without_code, self.old_form)
        return all(outcome in column for outcome, column in zip(outcomes, columns, strict=True))


ANY: Column = get_args(Outcome)
PASSES: Column = ("passed",)
FAILS: Column = ("failed",)
SKIPPED: Column = ("skipped",)
ABSENT: Column = ("absent",)
REMOVED: Column = ("removed",)
UNKNOWN: Column = ("unknown",)
RUNS: Column = ("passed", "failed")
RED: Column = ("failed", "unloadable")
CANNOT_RUN: Column = ("unloadable", "absent")
IDLE: Column = ("skipped", "absent")

# The first row that applies decides.
# fmt: off
RULES = (
    #    base     change   without_code  old_form  lists                     rests_on
    Rule(RED,     RED,     ANY,          ANY,      ("still_failing",)),
    Rule(UNKNOWN, RED,     ANY,          ANY,      None),
    Rule(ANY,     RED,     ANY,          ANY,      ("broken",),              ("base", "change")),

    Rule(RUNS,    IDLE,    ANY,          ANY,      ("weakened",),            ("base", "change")),
    Rule(ANY,     SKIPPED, ANY,          ANY,      ("skipped",)),
    Rule(RUNS,    UNKNOWN, ANY,          ANY,      None),

    Rule(RUNS,    REMOVED, ANY,          RED,      ("weakened",),            ("old_form",)),
    Rule(RUNS,    REMOVED, ANY,          UNKNOWN,  None),
    Rule(FAILS,   REMOVED, ANY,          PASSES,   ("fixed",),               ("base", "old_form")),

    Rule(RED,     PASSES,  ANY,          PASSES,   ("fixed",),               ("base", "old_form")),
    Rule(ANY,     PASSES,  FAILS,        RED,      ("updated", "proving"),   ("change", "without_code", "old_form")),
    Rule(ANY,     PASSES,  CANNOT_RUN,   RED,      ("updated", "dependent"), ("change", "old_form")),
    Rule(ANY,     PASSES,  UNKNOWN,      RED,      None),
    Rule(ANY,     PASSES,  ANY,          RED,      ("weakened",),            ("change", "old_form")),
    Rule(RUNS,    PASSES,  ANY,          UNKNOWN,  None),

    Rule(ANY,     PASSES,  FAILS,        ANY,      ("proving",),             ("change", "without_code")),
    Rule(ANY,     PASSES,  CANNOT_RUN,   ANY,      ("dependent",),           ("change",)),
    Rule(ABSENT,  PASSES,  PASSES,       ANY,      ("inert",)),
    Rule(ANY,     ANY,     ANY,          ANY,      ()),
)
# fmt: on


def rule_for(outcomes: Outcomes) -> Rule:
    return next(rule for rule in RULES if rule.applies_to(outcomes))


def verdict_for(lists: Collection[ListName], *, fails_only_now: bool, is_in_doubt: bool) -> Verdict:
    """Return the verdict on a change. `lists` are those that have a test.

    With `fails_only_now`, the check passed on the base, and fails with the change through no flaky test. With
    `is_in_doubt`, the results do not tell all that they should.
    """
    conditions: tuple[tuple[Verdict, bool], ...] = (
        ("broken", "broken" in lists or fails_only_now),
        ("inconclusive", is_in_doubt),
        ("weakened", "weakened" in lists),
        ("proved", "fixed" in lists or "proving" in lists),
        ("tested", "dependent" in lists),
    )
    return next((verdict for verdict, holds in conditions if holds), "untested")
