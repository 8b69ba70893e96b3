"""What must hold of the rules, whatever a test's outcomes are."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from parley_daemon.steps.evidence.rules import ANY, RULES, Outcomes, rule_for, verdict_for
from parley_protocol.evidence import LIST_NAMES, is_at_least

EVERY = {outcomes: rule_for(outcomes) for outcomes in itertools.starmap(Outcomes, itertools.product(ANY, repeat=4))}
LISTS = st.sets(st.sampled_from(LIST_NAMES))


def listed_in(*names):
    return [outcomes for outcomes, rule in EVERY.items() if set(names) & set(rule.lists or ())]


def test_every_rule_decides_some_case():
    assert set(EVERY.values()) == set(RULES)


def test_a_test_counts_for_a_change_only_if_it_passes_with_its_code_and_not_without():
    assert {(each.change, each.without_code) for each in listed_in("proving")} == {("passed", "failed")}
    assert {(each.base, each.old_form) for each in listed_in("fixed")} == {
        ("failed", "passed"),
        ("unloadable", "passed"),
    }
    assert {(each.change, each.without_code) for each in listed_in("dependent")} == {
        ("passed", "unloadable"),
        ("passed", "absent"),
    }


def test_a_failing_test_is_passed_over_only_if_it_failed_on_the_base():
    for outcomes, rule in EVERY.items():
        if outcomes.change in ("failed", "unloadable") and outcomes.base not in ("failed", "unloadable"):
            assert rule.lists in (("broken",), None), outcomes


def test_a_test_that_ran_cannot_stop_unnoticed():
    for outcomes, rule in EVERY.items():
        if outcomes.base in ("passed", "failed") and outcomes.change in ("skipped", "absent", "unknown"):
            assert rule.lists in (("weakened",), None), outcomes


def test_a_passing_test_whose_old_form_fails_is_always_shown():
    for outcomes, rule in EVERY.items():
        if (outcomes.change, outcomes.old_form) == ("passed", "failed"):
            assert rule.lists is None or {"updated", "weakened"} & set(rule.lists), outcomes


def test_whatever_decides_a_verdict_is_run_again():
    assert all(EVERY[each].rests_on for each in listed_in("fixed", "proving", "dependent", "weakened", "broken"))


@given(LISTS, st.booleans(), st.booleans())
def test_tests_that_count_for_nothing_change_no_verdict(lists, fails, doubt):
    facts = {"fails_only_now": fails, "is_in_doubt": doubt}
    idle = {"still_failing", "flaky", "skipped", "inert", "updated"}
    assert verdict_for(lists | idle, **facts) == verdict_for(lists - idle, **facts)


@given(LISTS, st.booleans(), st.booleans())
def test_no_proof_outweighs_what_is_wrong(lists, fails, doubt):
    verdict = verdict_for(lists, fails_only_now=fails, is_in_doubt=doubt)
    assert is_at_least(verdict, "untested") == (not (fails or doubt or lists & {"broken", "weakened"}))
    assert (verdict == "broken") == (fails or "broken" in lists)
