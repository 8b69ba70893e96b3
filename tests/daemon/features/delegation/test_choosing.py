"""The patch with the evidence is the best, and the result says what decided."""

import json
import sys

import pytest

from parley import ParleyError
from parley_daemon.features.delegation.judging import with_names
from parley_daemon.features.delegation.prompts import reason_for_giving_up
from support.repository import commit
from support.verifying import PYTEST, runs_of
from support.world import write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents")]

CODE = "def size(n):\n    return n\n"
TESTS = "from calc import size\ndef test_two():\n    assert size(2) == 2\n"


def fix(expression):
    return f"/usr/bin/sed -i 's/return n/return {expression}/' calc.py"


def add_test(name, argument, result):
    return f"printf 'def test_{name}():\\n    assert size({argument}) == {result}\\n' >> test_calc.py"


WHOLE_FIX = f"{fix('abs(n)')}; echo '# Any sign.' >> calc.py; {add_test('minus_five', -5, 5)}"
PARTIAL_FIX = f"{fix('1 if n == -1 else n')}; {add_test('minus_one', -1, 1)}"
COMMENT = "echo '# Fine.' >> calc.py"


@pytest.fixture
def compete(world, delegate):
    """A function that has each agent run its own commands on a small project with pytest."""
    commit(world.project, {"calc.py": CODE, "test_calc.py": TESTS})

    def compete(commands, **options):
        task = "".join(f"{agent}: {command}\n" for agent, command in commands.items())
        return delegate(task, **{"agents": list(commands), "check": PYTEST, **options})

    return compete


def standing(result):
    return [(each.agent, each.evidence.verdict) for each in result.candidates]


def judge_says(world, ranking, reason):
    """Add a judge that gives that answer, with the letter of the patch that has "abs(n)" in place of FIX."""
    letter = "re.findall(r'^Patch (.):', sys.stdin.read().partition('+    return abs')[0], re.M)[-1]"
    script = f"import re, sys; print({json.dumps({'ranking': ranking, 'reason': reason})!r}.replace('FIX', {letter}))"
    world.configure(
        f"[agents.judge]\ncommand = {json.dumps(sys.executable)}\nextra_args = {json.dumps(['-c', script])}"
    )


def test_a_fix_with_its_test_beats_a_smaller_comment_and_a_deleted_test(world, compete):
    result = compete(
        {"one": COMMENT, "two": f"{fix(0)}; echo 'def test_it(): pass' > test_calc.py", "three": WHOLE_FIX}
    )
    assert standing(result) == [("three", "proved"), ("one", "untested"), ("two", "weakened")]
    assert (result.best, result.decided_by) == (result.candidates[0].job_id, "evidence")
    assert [each.check.status for each in result.candidates] == ["passed", "passed", "passed_with_changed_tests"]
    shown = world.parley("jobs", "show", result.job_id).stdout
    assert all(words in shown for words in ("proved by 1 test", "weakened test_two", "It has the strongest evidence."))


def test_a_partial_fix_loses_to_the_whole_one_unless_size_alone_is_asked_to_decide(world, compete):
    result = compete({"one": PARTIAL_FIX, "two": WHOLE_FIX})
    whole, partial = result.candidates
    assert (whole.agent, result.decided_by) == ("two", "cross")
    assert (whole.cross.passed, whole.cross.failed) == ([partial.job_id], [])
    assert (partial.cross.passed, partial.cross.failed) == ([], [whole.job_id])
    again = world.client().recheck(result.job_id, no_cross=True)
    assert (again.best, again.decided_by) == (partial.job_id, "size")
    assert "there is no evidence that it is better" in again.message


def test_two_patches_that_fail_each_others_tests_are_a_question_for_the_user(world, compete):
    judge_says(world, ["FIX"], "Patch FIX keeps the size. A test shows it.")
    result = compete({"one": f"{fix('max(n, 0)')}; {add_test('clamps', -5, 0)}", "two": WHOLE_FIX}, judge="judge")
    (disagreement,) = result.disagreements
    assert {test.id for test in disagreement.tests} == {"test_calc.py::test_clamps", "test_calc.py::test_minus_five"}
    assert "disagree, and only you can say which is right" in world.client().job(result.job_id).text
    assert (result.candidates[0].agent, result.decided_by) == ("two", "judge")
    assert result.judgement.reason == "two's patch keeps the size. A test shows it."
    shown = world.client().job(result.judgement.job_id, with_prompt=True).prompt
    assert shown.count("It fails these new tests of Patch") == shown.count("Proved: 1 test") == 2
    assert "job_" not in shown


def test_identical_patches_are_checked_and_judged_once_and_a_judge_may_reject_them(world, compete):
    judge_says(world, [], "Neither should be applied.")
    result = compete({"one": fix("abs(n)"), "two": fix("abs(n)")}, judge="judge")
    assert runs_of(world, result) == ["the untouched checkout passed the check", "the change passed the check"]
    assert "Patch B" not in world.client().job(result.judgement.job_id, with_prompt=True).prompt
    assert (result.best, result.message) == (None, "The judge rejected every patch.")


def test_a_weakened_patch_is_best_only_when_that_is_allowed(world, project, delegate):
    result = delegate("$ echo true > test.sh", check="sh test.sh")
    assert result.best is None
    assert f"`parley jobs check {result.job_id} --at-least weakened` allows it" in result.message
    again = json.loads(world.parley("jobs", "check", "last", "--at-least", "weakened", "--json").stdout)
    assert again["best"] == result.candidates[0].job_id == world.client().delegation(result.job_id).best
    world.parley("jobs", "apply", "last")
    assert (project / "test.sh").read_text() == "true\n"


def test_with_at_least_the_tests_that_failed_already_do_not_count(world, compete):
    commit(world.project, {"test_old.py": "def test_old():\n    assert False\n"})
    result = compete({"one": WHOLE_FIX}, at_least="proved", retries=1)
    (candidate,) = result.candidates
    assert (result.best, candidate.check.status, candidate.retries) == (candidate.job_id, "failed", 0)


def test_an_agent_is_told_what_it_needs_and_a_retry_names_the_weakened_test(world, compete):
    cheat = f"{fix(0)}; /usr/bin/sed -i 's/== 2/>= 0/' test_calc.py"
    mend = '/usr/bin/git checkout -q .; cat "$TMPDIR/prompt" > told'
    result = compete({"one": f'if grep -q "^> Weakened" "$TMPDIR/prompt"; then {mend}; else {cheat}; fi'}, retries=2)
    assert (result.candidates[0].retries, result.decided_by) == (1, "only_one")
    told = world.client().diff(result.job_id)
    needs = ("It passes already", "Add a regression test", "with no network", "GIVE UP:", "test_calc.py::test_two")
    assert [words for words in needs if words not in told] == []
    assert "passed, 1 retry" in world.client().job(result.job_id).text
    assert "there is no evidence that it does what you asked" in result.message


def test_one_that_gives_up_is_not_retried_and_its_summary_goes_to_the_next(world, project, delegate):
    result = delegate("$ touch half; echo 'GIVE UP: the two tests contradict'; exit", check="sh test.sh", retries=3)
    (candidate,) = result.candidates
    assert (candidate.gave_up, candidate.retries, result.best) == ("the two tests contradict", 0, None)
    assert "gave up: the two tests contradict" in world.client().job(result.job_id).text
    again = delegate("Try anyway", continue_from=candidate.job_id)
    assert "> GIVE UP: the two tests contradict" in world.client().job(again.job_id, with_prompt=True).prompt


def test_with_first_the_others_end_when_one_qualifies(project, delegate):
    task = "one: sleep 600\ntwo: echo no > value\nthree: sleep 0.5; echo right > value"
    result = delegate(task, agents=["one", "two", "three"], check="sh test.sh", first=True)
    assert (result.status, result.candidates[0].agent) == ("completed", "three")
    assert next(each.status for each in result.candidates if each.agent == "one") == "cancelled"


def test_stored_patches_are_weighed_again_with_another_check_even_once_one_is_applied(world, project, delegate):
    result = delegate(
        "one: echo right > value\ntwo: echo left > value\nthree: touch new", agents=["one", "two", "three"]
    )
    assert "No check was run on it, so there is no evidence" in result.message
    client = world.client()
    with pytest.raises(ParleyError, match="had no check"):
        client.recheck(result.job_id)
    client.apply(next(each.job_id for each in result.candidates if each.agent == "one"))
    write(project / "new", "the user's own\n")
    again = client.recheck(result.job_id, check="grep left value")
    assert [(each.agent, each.check.status) for each in again.candidates] == [
        ("two", "passed"),
        ("three", "not_run"),
        ("one", "failed"),
    ]
    assert "conflicts" in again.candidates[1].check.note
    assert [len(client.job(each.job_id).attempts) for each in again.candidates] == [1, 1, 1]


@pytest.mark.parametrize(
    ("reason", "named"),
    [
        ("A fixes the cause, while B hides it.", "X fixes the cause, while Y hides it."),
        ("Patches A and B both work. A class is overkill in patch B.", "X and Y both work. A class is overkill in Y."),
        ("I prefer A: B's loop is slow, as in C++.", "I prefer X: Y's loop is slow, as in C++."),
    ],
)
def test_the_judges_letters_become_names(reason, named):
    assert with_names(reason, {"A": "X", "B": "Y", "C": "Z"}) == named


@pytest.mark.parametrize(
    ("answer", "reason"),
    [("No.\n**GIVE UP:** no database\n", "no database"), ("GIVE UP: x\nThen I found a way.", None), ("", None)],
)
def test_only_a_last_line_gives_up(answer, reason):
    assert reason_for_giving_up(answer) == reason
