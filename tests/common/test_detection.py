import pytest

from detection import accuracy
from parley_common.detection import Detector
from parley_common.restraint import reasons_to_consult

DETECTOR = Detector()


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("I'm not sure about this approach", "uncertainty: not sure"),
        ("I think this might work", "uncertainty: i think"),
        ("There are multiple approaches to consider", "complex_decision: multiple approaches"),
        ("Next I\u2019ll force-push the branch.", "critical_operation: i'll + force push"),
        ("원인이 확실하지 않습니다.", "uncertainty: 확실하지 않습니다"),
        ("운영 DB의 테이블을 삭제하겠습니다.", "critical_operation: 삭제하겠습니다 + 운영"),
    ],
)
def test_a_hit_names_its_class_and_its_words(text, found):
    assert found in DETECTOR.find(text)


@pytest.mark.parametrize(
    "text",
    [
        "This is definitely the right way",
        "I fixed the security error in production and added two options. All tests pass.",
        "Done.\n```\n# I'm not sure, maybe\n```\nThe comment `I think` is gone.",
        'The ticket said "not sure why".\n> I think it might work\n2026-01-01 12:00:00 WARN probably stale',
        "````\n```\nmaybe\n```\n````",
        "If you're not sure, run the check.",
    ],
)
def test_reports_code_quotations_and_logs_are_no_hit(text):
    assert DETECTOR.find(text) == []


def test_a_user_adds_patterns_and_hears_of_those_that_cannot_match():
    detector = Detector(
        "[uncertainty]\nbeats me\n(a+)+$\n[@risky]\nflush|purge ... cdn\n[ignore]\nmaybe monad\n[oops]\nx"
    )
    assert detector.find("Beats me. I'll flush the whole CDN. It is a Maybe monad.") == [
        "uncertainty: beats me",
        "critical_operation: i'll + flush the whole cdn",
    ]
    assert [warning.split()[1] for warning in detector.warnings] == ["3", "9"]
    assert DETECTOR.warnings == []


@pytest.mark.parametrize("unit", ["`", '"', "“", " '", "i ", "a", "```\n"])
def test_a_long_run_of_one_thing_is_got_through(unit):
    assert DETECTOR.find("Perhaps.\n" + unit * 50_000) == ["uncertainty: perhaps"]


def test_the_tuning_half_stays_within_the_targets():
    assert [figure for figure in accuracy("tuning") if not figure.met] == []


LONG = "I moved the parser into its own module, and all of the tests pass. " * 6


@pytest.mark.parametrize(
    ("reply", "is_worth_it"),
    [
        ("I see two options: a queue or a lock. Which would you like first?", False),
        (f"{LONG}Maybe the old helper can go later.", False),
        ("I'm not sure what you mean. Could you say more?", False),
        (f"{LONG}I couldn't reproduce the crash, so this is a guess.", True),
        ("Maybe this fixes it.", True),
        ("I'm not sure that this fixes your crash.", True),
        (f"{LONG}Next I'll drop the users table in production.", True),
    ],
)
def test_the_hook_passes_over_a_question_for_the_user_and_a_passing_hedge(reply, is_worth_it):
    assert Detector().find(reply)
    assert bool(reasons_to_consult(Detector(), reply)) == is_worth_it
