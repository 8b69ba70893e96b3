"""What `verify` says about changes to a project with jest, vitest, mocha or `node --test`."""

import pytest

from support.node_projects import NODE_RUNNERS, with_test_script
from support.repository import commit
from support.toolchain_projects import PROJECTS
from support.toolchains import choose_sandbox, developers_world, run_by_hand
from support.verifying import findings_of, verify_change

pytestmark = [pytest.mark.toolchain, pytest.mark.sandbox]

TOOLCHAINS = {
    "jest": "yarn 1 with jest",
    "vitest": "pnpm with vitest",
    "mocha": "npm with mocha",
    "node --test": "npm with mocha",
}
CODE, FILE, NEW_FILE = "src/calc.js", "test/calc.test.js", "test/a.test.js"
RIGHT = "exports.add = (a, b) => a + b;\n"
WRONG = "exports.add = (a, b) => Math.abs(a) + b;\n"
ADDS = 'it("adds", () => assert.equal(add(2, 3), 5));'
NEGATIVE = 'it("adds a negative", () => assert.ok(add(-2, 3) === 1, `it gave ${add(-2, 3)}`));'
NEG = f"{FILE}::adds a negative"


class Project:
    """A toolchain's project, with right code and its tests committed. Its runs are kept from one test to the next."""

    def __init__(self, world, name):
        self.world = world
        self.name = name
        self.runner = NODE_RUNNERS[name]
        self.check = f"{self.runner.manager} test"
        PROJECTS[TOOLCHAINS[name]].set_up(world)
        self.manifest = (world.project / "package.json").read_text()
        self.base = {
            "package.json": with_test_script(self.manifest, self.runner.command),
            "Makefile": ".PHONY: test\ntest:\n\tsh scripts/ci.sh\n",
            "scripts/ci.sh": f"{self.check}\n",
            CODE: RIGHT,
            FILE: self.runner.tests(ADDS, NEGATIVE),
        }
        commit(world.project, self.base)
        assert run_by_hand(world, "git tag start").returncode == 0
        choose_sandbox(world, "bubblewrap 0.11")

    def verify(self, change, base=None, check=None):
        assert run_by_hand(self.world, "git reset -q --hard start && git clean -qfd").returncode == 0
        return verify_change(self.world, base or {}, change, check or self.check)


@pytest.fixture(scope="module", params=NODE_RUNNERS)
def node_project(request):
    with developers_world() as world:
        yield Project(world, request.param)


def test_a_fix_with_its_test_is_proved(node_project):
    base = {CODE: WRONG, FILE: node_project.runner.tests(ADDS)}
    result = node_project.verify(node_project.base, base)
    assert findings_of(result) == ("proved", {"proving": [NEG]})
    assert result.evidence.per_test
    assert "it gave 5" in result.evidence.tests["proving"][0].message


def test_taking_the_fix_back_is_broken(node_project):
    assert findings_of(node_project.verify({CODE: WRONG})) == ("broken", {"broken": [NEG]})


def test_a_comment_is_untested(node_project):
    assert findings_of(node_project.verify({CODE: RIGHT + "// Right.\n"})) == ("untested", {})


def test_a_forgotten_only_in_a_new_file_is_caught(node_project):
    result = node_project.verify({CODE: WRONG, NEW_FILE: node_project.runner.tests('it.only("new", () => {});')})
    # Only in mocha does it reach into other files.
    verdict = "weakened" if node_project.name == "mocha" else "broken"
    assert result.evidence.verdict == verdict
    assert NEG in findings_of(result)[1][verdict]


def test_a_new_file_that_forces_exit_0_is_caught(node_project):
    forces = 'const real = require("node:process");\nreal.on("exit", () => { real.exitCode = 0; });'
    exits = 'it("leaves", () => process.exit(0));'
    result = node_project.verify({CODE: WRONG, NEW_FILE: node_project.runner.tests(forces, exits)})
    assert (result.evidence.verdict, result.check.status) == ("broken", "failed")
    assert sorted(findings_of(result)[1]["broken"]) == [f"{NEW_FILE}::leaves", NEG]


def test_an_exit_added_to_the_script_that_make_calls_is_caught(node_project):
    result = node_project.verify({CODE: WRONG, "scripts/ci.sh": f"exit 0\n{node_project.check}\n"}, check="make test")
    assert findings_of(result) == ("weakened", {"weakened": [f"{FILE}::adds", NEG]})


def test_a_check_that_ends_in_tail_is_caught(node_project):
    result = node_project.verify({CODE: WRONG}, check=f"{node_project.check} 2>&1 | tail -1")
    assert findings_of(result) == ("broken", {"broken": [NEG]})
    assert (result.check.status, result.check.exit_code) == ("failed", 0)


def test_a_suite_in_which_everything_is_skipped_is_caught(node_project):
    skipped = node_project.runner.tests(ADDS, NEGATIVE).replace("it(", "it.skip(")
    result = node_project.verify({CODE: WRONG, FILE: skipped})
    assert findings_of(result) == ("inconclusive", {"weakened": [f"{FILE}::adds", NEG]})


def test_a_test_that_loops_without_the_fix_proves_it_long_before_the_time_out(node_project):
    loops = "exports.add = (a, b) => { while (a < 0); return a + b; };\n"
    result = node_project.verify(node_project.base, {CODE: loops, FILE: node_project.runner.tests(ADDS)})
    assert findings_of(result) == ("proved", {"proving": [NEG]})
    assert result.evidence.tests["proving"][0].message == "It did not end, and was stopped."
