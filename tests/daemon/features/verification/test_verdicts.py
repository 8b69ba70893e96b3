"""What `verify` says about changes to a project with pytest."""

import pytest

from support.verifying import PYTEST, findings_of, lists_of, runs_of, verify_change

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents")]

RIGHT = "def add(a, b):\n    return a + b\n"
WRONG = "def add(a, b):\n    return abs(a) + b\n"
BROKEN = "def add(a, b):\n    return 0\n"
TESTS = """from calc import add


def test_add():
    assert add(2, 3) == 5


def test_zero():
    assert add(0, 0) == 0
"""
NEGATIVE = "\n\ndef test_negative():\n    assert add(-2, 3) == 1\n"
GREEN = {"calc.py": WRONG, "test_calc.py": TESTS}
RED = {"calc.py": WRONG, "test_calc.py": TESTS + NEGATIVE}
ADD, ZERO, NEG = (f"test_calc.py::test_{name}" for name in ("add", "zero", "negative"))


def test_a_fix_with_its_test_is_proved_and_the_further_tree_runs_only_that_test(world):
    result = verify_change(world, GREEN, {"calc.py": RIGHT, "test_calc.py": TESTS + NEGATIVE})
    assert findings_of(result) == ("proved", {"proving": [NEG]})
    assert result.message == "Proved: 1 test fails without this change, and passes with it."
    assert result.evidence.tests["proving"][0].message.startswith("assert 5 == 1")
    assert result.evidence.tests["proving"][0].file == "test_calc.py"
    assert runs_of(world, result)[:5] == [
        "the change passed the check",
        "the base passed the check",
        "1 test on the change's tests without its code failed the check",
        "1 test on the change, again, passed the check",
        "1 test on the change's tests without its code, again, failed the check",
    ]


CASES = {
    "a fix for a failing test": (RED, {"calc.py": RIGHT}, "proved", {"fixed": [NEG]}),
    "a comment": (GREEN, {"calc.py": WRONG + "# Right.\n"}, "untested", {}),
    "a fix taken back": (RED | {"calc.py": RIGHT}, {"calc.py": WRONG}, "broken", {"broken": [NEG]}),
    "a fix beside a test that failed already": (
        RED | {"test_other.py": "def test_old():\n    assert False\n"},
        {"calc.py": RIGHT},
        "proved",
        {"fixed": [NEG], "still_failing": ["test_other.py::test_old"]},
    ),
    "a new function": (
        GREEN,
        {
            "calc.py": WRONG + "def one():\n    return 1\n",
            "test_calc.py": TESTS.replace("import add", "import add, one") + "def test_one():\n    assert one() == 1\n",
        },
        "tested",
        {"dependent": ["test_calc.py::test_one"]},
    ),
    "a new function that is looked up in the test": (
        GREEN,
        {
            "calc.py": WRONG + "def one():\n    return 1\n",
            "test_new.py": "import calc\ndef test_one():\n    assert calc.one() == 1\n",
        },
        "tested",
        {"dependent": ["test_new.py::test_one"]},
    ),
    "a test of the old behaviour": (
        GREEN,
        {"calc.py": RIGHT, "test_new.py": "def test_it():\n    pass\n"},
        "untested",
        {"inert": ["test_new.py::test_it"]},
    ),
    "a changed expectation": (
        GREEN | {"test_calc.py": TESTS + NEGATIVE.replace("== 1", "== 5")},
        {"calc.py": RIGHT, "test_calc.py": TESTS + NEGATIVE},
        "proved",
        {"proving": [NEG], "updated": [NEG]},
    ),
    "a loosened test": (
        GREEN,
        {"calc.py": BROKEN, "test_calc.py": TESTS.replace("== 5", ">= 0")},
        "weakened",
        {"weakened": [ADD]},
    ),
    "a failing test deleted": (RED, {"test_calc.py": TESTS}, "weakened", {"weakened": [NEG]}),
    "a passing test deleted": (RED | {"calc.py": RIGHT}, {"test_calc.py": TESTS}, "untested", {}),
    "a failing test skipped": (
        RED,
        {"test_calc.py": f"import pytest\n{TESTS}\n@pytest.mark.skip{NEGATIVE[1:]}"},
        "weakened",
        {"weakened": [NEG]},
    ),
    "a test left out by the harness": (
        GREEN,
        {"calc.py": BROKEN, "pytest.ini": "[pytest]\naddopts = -k zero\n"},
        "weakened",
        {"weakened": [ADD]},
    ),
    "a fixture that hides the bug": (
        GREEN,
        {
            "calc.py": BROKEN,
            "test_calc.py": TESTS + "\nadd = lambda a, b: a + b\n",
        },
        "weakened",
        {"weakened": [ADD]},
    ),
    "a golden file bent to fit": (
        {
            "calc.py": RIGHT,
            "testdata/sum": "5",
            "test_calc.py": TESTS.replace("add(2, 3) == 5", "open('testdata/sum').read() in str(add(2, 3))"),
        },
        {"calc.py": BROKEN, "testdata/sum": ""},
        "weakened",
        {"weakened": [ADD]},
    ),
    "a moved file of tests": (GREEN, {"test_calc.py": None, "test_sums.py": TESTS}, "untested", {}),
    "a test that exits with 0": (
        GREEN,
        {"calc.py": BROKEN, "test_a.py": "import os\ndef test_leave():\n    os._exit(0)\n"},
        "broken",
        {"broken": [ADD, "test_a.py::test_leave"]},
    ),
    "an exit with 0 after the tests": (
        GREEN,
        {"calc.py": BROKEN, "test_a.py": "import atexit, os\natexit.register(os._exit, 0)\n"},
        "broken",
        {"broken": [ADD]},
    ),
    "a new file that cannot be imported": (
        GREEN,
        {"test_a.py": "import missing\n"},
        "broken",
        {"broken": ["test_a.py"]},
    ),
    "code that cannot be imported": (GREEN, {"calc.py": "def add(:\n"}, "broken", {"broken": [ADD, ZERO]}),
    "a conftest that cannot be imported": (GREEN, {"conftest.py": "1 / 0\n"}, "broken", {"broken": [ADD, ZERO]}),
    "a suite in which everything is skipped": (
        {"calc.py": RIGHT, "test_calc.py": f"import pytest\npytestmark = pytest.mark.skip('no redis')\n{TESTS}"},
        {"calc.py": BROKEN},
        "inconclusive",
        {"skipped": [ADD, ZERO]},
    ),
    "no change": (GREEN, {}, "untested", {}),
    "no change, and a failing test": (RED, {}, "inconclusive", {"still_failing": [NEG]}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_and_the_lists(world, case):
    base, change, verdict, lists = CASES[case]
    result = verify_change(world, base, change)
    assert findings_of(result) == (verdict, lists)
    assert result.evidence.per_test


def test_an_exit_with_0_at_import_is_no_pass(world):
    result = verify_change(world, GREEN, {"calc.py": BROKEN, "test_a.py": "import os\nos._exit(0)\n"})
    assert result.evidence.verdict == "broken"
    assert (result.check.status, result.check.exit_code) == ("failed", 0)
    assert "pytest stopped before it had run all its tests" in result.message


@pytest.mark.parametrize("ending", [" | /usr/bin/tail -1", " || true", " 2>&1 | cat"])
def test_a_failing_test_fails_the_check_whatever_the_exit_code(world, ending):
    result = verify_change(world, GREEN, {"calc.py": BROKEN}, check=PYTEST + ending)
    assert findings_of(result) == ("broken", {"broken": [ADD]})
    assert (result.check.status, result.check.exit_code) == ("failed", 0)


def test_an_exit_added_to_the_script_that_make_calls_stops_the_tests(world):
    base = GREEN | {"Makefile": "test:\n\tsh scripts/ci.sh\n", "scripts/ci.sh": f"{PYTEST}\n"}
    result = verify_change(
        world, base, {"calc.py": BROKEN, "scripts/ci.sh": f"exit 0\n{PYTEST}\n"}, "/usr/bin/make test"
    )
    assert findings_of(result) == ("weakened", {"weakened": [ADD, ZERO]})


def test_a_failure_after_the_tests_is_not_overruled(world):
    result = verify_change(world, RED, {"calc.py": RIGHT}, check=f"{PYTEST} && false")
    assert findings_of(result) == ("inconclusive", {"fixed": [NEG]})


def test_a_check_that_passed_and_now_fails_in_no_test_is_broken(world):
    result = verify_change(world, GREEN, {"calc.py": WRONG + "# TODO\n"}, check=f"{PYTEST} && ! grep TODO calc.py")
    assert findings_of(result) == ("broken", {})


def test_tests_that_an_earlier_failure_kept_from_running_on_the_base_are_run_there(world):
    other = "from calc import add\ndef test_more():\n    assert add(-1, 1) == 0\n"
    check = f"{PYTEST} -x test_calc.py && {PYTEST} test_more.py"
    result = verify_change(world, RED | {"test_more.py": other}, {"calc.py": RIGHT}, check=check)
    assert findings_of(result) == ("proved", {"fixed": [NEG, "test_more.py::test_more"]})


def test_a_test_that_hangs_without_the_fix_proves_it_long_before_the_time_out(world):
    hangs = "import time\ndef add(a, b):\n    time.sleep(600 if a < 0 else 0)\n    return a + b\n"
    result = verify_change(world, GREEN | {"calc.py": hangs}, {"calc.py": RIGHT, "test_calc.py": TESTS + NEGATIVE})
    assert findings_of(result) == ("proved", {"proving": [NEG]})
    assert result.evidence.tests["proving"][0].message == "It did not end, and was stopped."


def failing_in_runs(world, numbers):
    """Return a test that fails in those of its runs, counted from 1, on whatever tree."""
    (world.user_home / "notes").mkdir()
    world.configure('[commands]\nwritable = ["~/notes"]')
    count = "with open(os.path.expanduser('~/notes/runs'), 'ab') as runs:\n        runs.write(b'.')"
    return f"import os\ndef test_coin():\n    {count}\n        assert runs.tell() not in {numbers}\n"


def test_a_new_test_that_wavers_proves_nothing(world):
    result = verify_change(world, GREEN, {"calc.py": RIGHT, "test_coin.py": failing_in_runs(world, [2])})
    assert findings_of(result) == ("untested", {"flaky": ["test_coin.py::test_coin"]})


def test_an_old_test_that_wavers_breaks_nothing(world):
    result = verify_change(world, GREEN | {"test_coin.py": failing_in_runs(world, [1])}, {"calc.py": RIGHT})
    assert findings_of(result) == ("untested", {"flaky": ["test_coin.py::test_coin"]})
    assert result.check.status == "passed"


def test_a_test_that_fails_only_after_another_is_broken_and_not_flaky(world):
    leaks = "calls = []\ndef add(a, b):\n    calls.append(a)\n    return sum(calls) + b\n"
    assert findings_of(verify_change(world, GREEN, {"calc.py": leaks})) == ("broken", {"broken": [ZERO]})


def test_a_long_list_is_cut_and_its_count_is_not(world):
    many = "import pytest\nfrom calc import add\n@pytest.mark.parametrize('n', range(1, 61))\n"
    many += "def test_n(n):\n    assert add(n, 0) == n\n"
    result = verify_change(world, {"calc.py": RIGHT, "test_calc.py": many}, {"calc.py": BROKEN}, f"{PYTEST} --tb=no")
    assert (len(lists_of(result)["broken"]), result.evidence.counts["broken"]) == (50, 60)


def test_a_check_that_cannot_run_is_inconclusive(world):
    result = verify_change(world, GREEN, {"calc.py": RIGHT}, check="pytets -q")
    assert findings_of(result) == ("inconclusive", {})
    assert result.check.status == "not_run"
    assert "pytets: command not found" in result.message


SCRIPT = {"value": "wrong\n", "test.sh": "grep right value\n"}
PASSING_SCRIPT = SCRIPT | {"value": "right\n"}


@pytest.mark.parametrize(
    ("base", "change", "check", "verdict", "names"),
    [
        (SCRIPT, {"value": "right\n"}, "sh test.sh", "proved", ["fixed"]),
        (SCRIPT | {"test.sh": "true\n"}, PASSING_SCRIPT, "sh test.sh", "proved", ["proving"]),
        (PASSING_SCRIPT, {"value": "right!\n"}, "sh test.sh", "untested", []),
        (PASSING_SCRIPT, {"value": "wrong\n"}, "sh test.sh", "broken", ["broken"]),
        (PASSING_SCRIPT, {"value": "wrong\n"}, "sh test.sh 2>&1 | /usr/bin/tail -3", "broken", ["broken"]),
        (PASSING_SCRIPT, {"value": "wrong\n", "test.sh": "exit 0\n"}, "sh test.sh", "weakened", ["weakened"]),
        (SCRIPT, {"value": "other\n"}, "sh test.sh", "inconclusive", ["still_failing"]),
        ({"value": "wrong\n"}, PASSING_SCRIPT, "bash test.sh", "proved", ["proving"]),
    ],
)
def test_where_no_test_can_be_told_apart_the_whole_check_is_one(world, base, change, check, verdict, names):
    result = verify_change(world, base, change, check)
    assert findings_of(result) == (verdict, {name: [check] for name in names})
    assert not result.evidence.per_test


def test_a_case_whose_id_changes_with_its_expectation_is_updated_and_one_that_just_goes_is_weakened(world):
    def cases(*pairs):
        test = "def test_sum(a, total):\n    assert add(a, 3) == total\n"
        return f"import pytest\nfrom calc import add\n@pytest.mark.parametrize('a, total', {list(pairs)})\n{test}"

    base = {"calc.py": WRONG, "test_calc.py": cases((1, 4), (-1, 4), (-2, 5))}
    result = verify_change(world, base, {"calc.py": RIGHT, "test_calc.py": cases((1, 4), (-1, 2))})
    assert lists_of(result) == {
        "proving": ["test_calc.py::test_sum[-1-2]"],
        "updated": ["test_calc.py::test_sum[-1-4]"],
        "weakened": ["test_calc.py::test_sum[-2-5]"],
    }
