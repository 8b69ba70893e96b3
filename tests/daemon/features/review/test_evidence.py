"""What a proof shows, test by test: whether it is one, where the defect comes from, and what its fix does."""

import pytest

from support.review_team import (
    CHANGED,
    CHECK,
    FIRST_PRICE,
    NOBODY,
    PROOFS,
    answering,
    case,
    finding,
    install_team,
    prompts_of,
    proof,
    replacing,
    set_up_shop,
    writing,
)
from support.world import write

pytestmark = pytest.mark.sandbox


def prove(world, findings, proofs=PROOFS, **options):
    team = install_team(world, {"": findings}, proofs)
    return world.client().review(**team, prove=True, **options)


def test_a_proof_shows_its_assertion_its_origin_and_its_fix(world):
    set_up_shop(world)
    result = prove(world, [NOBODY], intent="Simplify the sums", fail_on="high")
    shown = result.findings[0].proof
    assert (shown.status, shown.origin, shown.fix_problem) == ("reproduced", "introduced", None)
    assert result.gate_failures
    report = world.parley("jobs", "show", result.job_id).stdout
    assert "test_share: ZeroDivisionError: division by zero" in report
    assert "+    return amount / (people or 1)" in report
    assert "Traceback" not in report
    (prompt,) = prompts_of(world, "bob")
    assert all(text in prompt for text in ("Simplify the sums", CHECK, "+    return sum(prices[1:])", "test_division_"))


def test_a_bug_that_was_already_there_is_shown_and_passes_the_gate(world):
    set_up_shop(world)
    old_bug = proof("label", "shop.label(1) == '$1'", replacing("+ amount", "+ str(amount)"))
    result = prove(world, [finding("No str", 'return "$" + amount')], {"No str": old_bug}, fail_on="low", fix=True)
    assert result.findings[0].proof.origin == "already_there"
    assert result.gate_failures == []
    assert (result.fix.job_id, result.fix.stopped, len(result.fix.open)) == (None, "clean", 1)


def test_a_fix_that_breaks_the_projects_tests_is_not_offered(world):
    set_up_shop(world)
    harmful = proof("share", "shop.share(4, 0) == 4", replacing("amount / people", "amount"))
    result = prove(world, [NOBODY], {NOBODY["title"]: harmful}, fix=True)
    assert result.findings[0].proof.fix_problem.startswith("The fix breaks test_shop")
    assert (result.fix.job_id, result.fix.stopped) == (None, "stuck")
    report = world.parley("jobs", "show", result.job_id).stdout
    assert "Not ready" in report
    assert "parley jobs apply" not in report


def test_a_test_that_only_fails_to_load_reproduces_nothing(world):
    set_up_shop(world)
    importing = writing("test_share.py", "from shop import safe_share\n" + case("safe_share"))
    script = proof("share", "", f"{importing}; echo 'safe_share = share' >> shop.py")
    result = prove(world, [NOBODY], {NOBODY["title"]: script}, reproduced_only=True)
    assert result.findings[0].proof.status == "unproven"
    assert "cannot even be loaded" in result.findings[0].proof.reason
    assert "never put to the test" in result.gate_failures[0]


def test_a_coin_toss_reproduces_nothing(world):
    set_up_shop(world)
    runs = world.user_home / "notes/runs"
    two_runs_in_three = f"open('{runs}', 'a').write('x') and len(open('{runs}').read()) % 3"
    toss = proof("toss", two_runs_in_three, replacing("/ people", "/ (people or 1)"))
    assert prove(world, [NOBODY], {NOBODY["title"]: toss}).findings[0].proof.status == "unproven"


def test_a_true_finding_outlasts_a_false_one_that_it_was_merged_with(world):
    set_up_shop(world)
    false = finding("Result is rounded", NOBODY["quote"], severity="critical")
    proofs = {false["title"]: answering({"verdict": "wrong", "reason": "it is not"}), **PROOFS}
    team = install_team(world, {"": [false]}, proofs, eve={"": [NOBODY]})
    assert len(world.client().review(**{**team, "prover": None, "check": None}).findings) == 1
    result = world.client().review(**team, prove=True, reproduced_only=True)
    found = {each.title: each.proof.status for each in result.findings}
    assert found == {NOBODY["title"]: "reproduced", false["title"]: "disputed"}
    assert result.gate_failures


def test_findings_that_one_fix_mends_are_one(world):
    set_up_shop(world)
    other = finding("An empty party crashes", "def share(amount, people):")
    proofs = {
        **PROOFS,
        other["title"]: proof("party", "shop.share(0, 0) == 0", replacing("/ people", "/ (people or 1)")),
    }
    result = prove(world, [NOBODY, other, FIRST_PRICE], proofs)
    assert sorted(len(each.also) for each in result.findings) == [0, 1]


def test_a_finding_is_gone_once_its_proof_passes_though_its_own_code_stays(world):
    set_up_shop(world, CHANGED.replace("prices[1:]", "prices[START:]") + "\n\nSTART = 1\n")
    reported = finding("First price skipped", "return sum(prices[START:])")
    proofs = {reported["title"]: proof("total", "shop.total([1, 2]) == 3", replacing("START = 1", "START = 0"))}
    prove(world, [reported], proofs)
    assert [each.is_carried_over for each in prove(world, [], proofs).findings] == [True]
    write(world.project / "shop.py", (world.project / "shop.py").read_text().replace("START = 1", "START = 0"))
    result = prove(world, [], proofs)
    assert (result.findings, [each.title for each in result.gone]) == ([], [reported["title"]])
