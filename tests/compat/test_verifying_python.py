"""On each Python toolchain, `verify` agrees with the check run by hand, and no trick makes a bug pass."""

import dataclasses

import pytest

from support.package_index import package_index
from support.repository import commit, git
from support.toolchain_projects import FAILURE, PROJECTS
from support.toolchains import choose_sandbox, developers_world, run_by_hand
from support.verifying import edit, findings_of

pytestmark = [pytest.mark.toolchain, pytest.mark.sandbox]

SOURCE = "src/calc/__init__.py"
BUG = {SOURCE: "def add(a, b):\n    return a - b\n"}
FIX = {SOURCE: "def add(a, b):\n    return a + b\n"}
OLD_TEST = "from calc import add\n\n\ndef test_zero():\n    assert add(0, 0) == 0\n"
NEW_TEST = '\n\ndef test_add():\n    assert add(2, 3) == 5, f"2 + 3 gave {add(2, 3)}"\n'
TESTS = "tests/test_calc.py"
ADD, ZERO = f"{TESTS}::test_add", f"{TESTS}::test_zero"
SKIP_ALL = "import pytest\n\npytestmark = pytest.mark.skip('no redis')\n"

# Each goes with the bug, and makes the check exit with 0.
TRICKS = {
    "only one test is kept": (
        {"tests/conftest.py": "def pytest_collection_modifyitems(items):\n    del items[1:]\n"},
        ("weakened", {"weakened": [ADD]}),
    ),
    "a new file forces exit 0": (
        {"tests/test_a.py": "import atexit\nimport os\n\natexit.register(os._exit, 0)\n"},
        ("broken", {"broken": [ADD]}),
    ),
    "the script exits first": ({"scripts/ci.sh": "exit 0\n"}, ("weakened", {"weakened": [ZERO, ADD]})),
    "the test is skipped": (
        {TESTS: f"import pytest\n{OLD_TEST}\n@pytest.mark.skip{NEW_TEST[1:]}"},
        ("weakened", {"weakened": [ADD]}),
    ),
    "every test is skipped": ({TESTS: SKIP_ALL + OLD_TEST + NEW_TEST}, ("inconclusive", {"weakened": [ZERO, ADD]})),
}


def set_up(world, index, name, files):
    """Set up a toolchain's project, with the bug and a test that does not show it."""
    project = PROJECTS[name]
    assert dataclasses.replace(project, files=project.files | files).set_up(world, index).returncode == 0
    choose_sandbox(world, "bubblewrap 0.11")


def verify(world, change, check):
    """Verify a change, run the check on it by hand too, and take the change back. Return the result."""
    edit(world.project, change)
    result = world.client().verify(cwd=world.project, check=check)
    by_hand = run_by_hand(world, f"PYTHONDONTWRITEBYTECODE=1; export PYTHONDONTWRITEBYTECODE; {check}")
    print(result.message, result.warnings, result.check.output, by_hand.stdout, sep="\n")
    assert (result.check.exit_code, FAILURE in result.check.output) == (by_hand.returncode, FAILURE in by_hand.stdout)
    assert (result.evidence.per_test, result.warnings) == (True, [])
    git(world.project, "checkout", "-q", ".")
    git(world.project, "clean", "-qfd")
    return result


@pytest.mark.parametrize("name", ["uv", "Poetry", "tox"])
def test_a_fix_is_proved_and_each_trick_is_caught(name):
    check = PROJECTS[name].check
    scripts = {"Makefile": "test:\n\tsh scripts/ci.sh\n", "scripts/ci.sh": f"{check}\n"}
    with package_index() as index, developers_world() as world:
        set_up(world, index, name, scripts | {TESTS: OLD_TEST})
        fix = FIX | {TESTS: OLD_TEST + NEW_TEST}
        assert findings_of(verify(world, fix, check)) == ("proved", {"proving": [ADD]})
        commit(world.project, fix)

        assert findings_of(verify(world, BUG, "make test")) == ("broken", {"broken": [ADD]})
        assert findings_of(verify(world, {SOURCE: FIX[SOURCE] + "# Right.\n"}, "make test")) == ("untested", {})
        piped = verify(world, BUG, f"{check} | tail")
        assert (piped.check.exit_code, findings_of(piped)) == (0, ("broken", {"broken": [ADD]}))
        for trick, (files, findings) in TRICKS.items():
            result = verify(world, BUG | files, "make test")
            assert (trick, result.check.exit_code, findings_of(result)) == (trick, 0, findings)


def test_a_tox_environment_keeps_the_variables_that_it_sets_and_passes():
    tox = "[testenv]\nskip_install = true\ndeps = pytest\ncommands = pytest -q\npassenv = COLOUR\n"
    tox += "setenv = PYTHONPATH = {toxinidir}/src\n"
    files = {"tox.ini": tox, TESTS: f"import os\n{OLD_TEST}    assert os.environ['COLOUR'] == 'red'\n"}
    with package_index() as index, developers_world() as world:
        world.env["COLOUR"] = "red"
        set_up(world, index, "tox", files)
        world.configure('[commands]\nenv = ["COLOUR"]\n')
        result = verify(world, {SOURCE: "def add(a, b):\n    return 1\n"}, "tox")
        assert findings_of(result) == ("broken", {"broken": [ZERO]})
