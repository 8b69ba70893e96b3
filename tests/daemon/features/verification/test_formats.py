"""What `verify` says about changes to projects with unittest, TAP, prove or JUnit XML."""

import shutil
import sys

import pytest

from support.repository import commit
from support.verifying import PYTEST, findings_of, verify_change
from support.world import write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents")]

WRONG, RIGHT = {"value": "wrong\n"}, {"value": "right\n"}
UNITTEST = """import unittest
class A(unittest.TestCase):
    def test_old(self):
        self.assertTrue(open("value").read())
"""
TAP = 'echo "1..2"\n[ -s value ] && echo "ok 1 - old"\n'
PERL = "use Test::More;\nok(-s 'value', 'old');\n"
# A runner that Parley does not know. It runs each line of tests/list, which is a name and a command.
JUNIT = """/bin/mkdir -p out
code=0 cases=
while read -r name command; do
    if eval "$command"; then inside=; else inside='<failure message="no"/>' code=1; fi
    cases="$cases<testcase name='$name'>$inside</testcase>"
done <tests/list
echo "<testsuite name='A'>$cases</testsuite>" >out/junit.xml
exit $code
"""
JUNIT_PROJECT = {".gitignore": "out/\n", "run-tests.sh": JUNIT, "tests/list": "old [ -s value ]\n"}

# The check, the base's tests, the change's tests, and the new test's id.
PROJECTS = {
    "unittest": (
        f"{sys.executable} -m unittest",
        {"test_it.py": UNITTEST},
        {"test_it.py": UNITTEST + "    def test_new(self):\n        self.assertIn('right', open('value').read())\n"},
        "test_it.py::A::test_new",
    ),
    "TAP": (
        "sh test.sh",
        {"test.sh": TAP.replace("1..2", "1..1")},
        {"test.sh": TAP + 'grep -q right value && echo "ok 2 - new" || echo "not ok 2 - new"\n'},
        "new",
    ),
    "prove": (
        "prove t",
        {"t/it.t": PERL + "done_testing;\n"},
        {"t/it.t": PERL + "like(`cat value`, qr/right/, 'new');\ndone_testing;\n"},
        "t/it.t::new",
    ),
    "JUnit XML": (
        "sh run-tests.sh",
        JUNIT_PROJECT,
        {"tests/list": "old [ -s value ]\nnew grep -q right value\n"},
        "A::new",
    ),
}


@pytest.fixture(autouse=True)
def with_reports(world, shell_agents):
    world.configure(f'[projects."{world.project}"]\nreports = ["**/junit.xml"]\n')


@pytest.mark.parametrize("name", PROJECTS)
def test_a_fix_is_proved_and_taking_it_back_is_broken_whatever_the_exit_code(world, name):
    check, old_tests, new_tests, new = PROJECTS[name]
    if name == "prove":
        (world.bin / "prove").symlink_to(shutil.which("prove") or pytest.skip("prove is not installed"))
    assert findings_of(verify_change(world, WRONG | old_tests, RIGHT | new_tests, check)) == (
        "proved",
        {"proving": [new]},
    )
    taken_back = verify_change(world, {}, WRONG, f"{check} || true")
    assert findings_of(taken_back) == ("broken", {"broken": [new]})
    assert (taken_back.check.status, taken_back.check.exit_code) == ("failed", 0)


def test_a_report_from_before_the_run_is_not_read(world):
    commit(world.project, JUNIT_PROJECT)
    write(world.project / "out/junit.xml", "<testsuite name='A'><testcase name='old'/></testsuite>")
    result = verify_change(world, RIGHT, WRONG | {"run-tests.sh": "exit 0\n"}, "sh run-tests.sh")
    assert findings_of(result) == ("weakened", {"weakened": ["A::old"]})


def test_a_report_that_cannot_be_read_leaves_the_exit_code_and_a_warning(world):
    check = "echo '<testsuite>' >junit.xml; grep right value"
    result = verify_change(world, WRONG, RIGHT, check)
    assert (findings_of(result), result.evidence.per_test) == (("proved", {"fixed": [check]}), False)
    why = "The report junit.xml is not XML: no element found: line 2, column 0."
    assert result.warnings == [f"There are no results for each test. {why}"]


def test_pytests_own_report_does_not_count_its_tests_again(world):
    files = WRONG | {"test_it.py": "def test_it():\n    assert 'right' in open('value').read()\n"}
    result = verify_change(world, files, RIGHT, f"{PYTEST} --junitxml=junit.xml")
    assert findings_of(result) == ("proved", {"fixed": ["test_it.py::test_it"]})


def test_a_new_test_that_hangs_without_the_fix_proves_it_though_no_report_is_written(world):
    change = RIGHT | {"tests/list": "old [ -s value ]\nnew grep -q right value || while :; do /bin/sleep 600; done\n"}
    result = verify_change(world, WRONG | JUNIT_PROJECT, change, "sh run-tests.sh", check_timeout=3)
    assert findings_of(result) == ("proved", {"proving": ["sh run-tests.sh"]})
