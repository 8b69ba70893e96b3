"""What the real jest, vitest, mocha and `node --test` tell through the preload. The bare command is the control."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from parley_daemon.steps.collecting.events import read_events
from parley_daemon.steps.collecting.results import CaseResult, results_of
from parley_daemon.steps.collecting.runner import Injection
from parley_daemon.steps.collecting.runners.node import Node
from parley_daemon.system.disk.files import write_private_files
from support.node_projects import NODE_RUNNERS, with_test_script
from support.toolchains import PATH
from support.verifying import edit

pytestmark = pytest.mark.toolchain

each_runner = pytest.mark.parametrize("name", NODE_RUNNERS)
A, B = "test/a.test.js", "test/b.test.js"
PASSES = 'it("passes", () => {});'
FAILS = 'it("fails", () => { throw new Error("no"); });'


class Project:
    """A folder with one runner's packages, in which a command can be run with the preload and without."""

    def __init__(self, folder, name, files):
        self.name = name
        self.runner = NODE_RUNNERS[name]
        self.root = folder / "project"
        edit(self.root, {"package.json": "{}", "src/calc.js": "exports.add = (a, b) => a + b;\n"})
        edit(self.root, {path: self.runner.tests(*lines) for path, lines in files.items()})
        (self.root / "node_modules").mkdir()
        for package in self.runner.packages.glob("[!.]*"):
            (self.root / "node_modules" / package.name).symlink_to(package)
        programs = ":".join(str(each.packages / ".bin") for each in NODE_RUNNERS.values())
        self.env = {"PATH": f"{programs}:{PATH}:/usr/bin:/bin", "HOME": str(folder), "TMPDIR": str(folder)}

    def run_bare(self, command=None, variables=None):
        done = subprocess.run(
            command or self.runner.command,
            shell=True,
            cwd=self.root,
            env=self.env | (variables or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        print(done.stdout, done.stderr)
        return done

    def collect(self, command=None, only=None):
        """Return the exit code and the results. `only` are the ids of the tests in question."""
        folder = Path(tempfile.mkdtemp(prefix='a "folder\'s" $name', dir=self.root.parent))
        tests = only and [CaseResult(each, self.name, "", each.partition("::")[0], None, "passed", "") for each in only]
        command = command or self.runner.command
        injection = Injection(folder=folder, root=self.root, command=command, scripts=command, env=self.env, only=tests)
        Node().inject(injection)
        write_private_files({folder / name: text for name, text in injection.files.items()})
        (folder / "events").mkdir()
        for wrapper in folder.glob("bin/*"):
            wrapper.chmod(0o700)
        done = self.run_bare(injection.command, injection.variables)
        return done.returncode, results_of(read_events(path.read_bytes()) for path in folder.glob("events/*"))


def statuses(results):
    return {test.id: test.status for test in results.tests.values()}


@each_runner
def test_each_kind_of_result_is_told_and_the_exit_code_stays(tmp_path, name):
    runner = NODE_RUNNERS[name]
    tests = [
        'describe("sums", () => {',
        '  it("adds", () => assert.equal(add(2, 3), 5));',
        '  it("fails", () => assert.ok(false, "a \\ud800 message"));',
        '  it.skip("waits", () => {});',
        '  it("twice", () => { throw new TypeError("the first"); });',
        '  it("twice", () => {});',
        "});",
        f'describe("set up", () => {{ {runner.before_all}(() => {{ throw new Error("no server"); }});',
        PASSES,
        'it.skip("waits", () => {}); });',
    ]
    torn_down = [
        f'describe("torn down", () => {{ {runner.after_all}(() => {{ throw new Error("leak"); }}); {PASSES} }});'
    ]
    project = Project(tmp_path, name, {A: tests, B: torn_down})
    exit_code, results = project.collect()
    assert exit_code == project.run_bare().returncode
    assert statuses(results) == {
        f"{A}::sums > adds": "passed",
        f"{A}::sums > fails": "failed",
        f"{A}::sums > waits": "skipped",
        f"{A}::sums > twice": "failed",
        f"{A}::set up > passes": "failed",
        f"{A}::set up > waits": "skipped",
        f"{B}::torn down > passes": "failed",
    }
    assert results.tests[f"{A}::sums > twice"] == CaseResult(
        f"{A}::sums > twice", name, "twice", A, A, "failed", "TypeError: the first"
    )
    assert "a \ufffd message" in results.tests[f"{A}::sums > fails"].message
    assert "no server" in results.tests[f"{A}::set up > passes"].message
    assert "leak" in results.tests[f"{B}::torn down > passes"].message
    assert (results.runners, results.unfinished, results.load_failures) == ([name], [], [])


@each_runner
def test_a_file_that_cannot_be_loaded_keeps_no_other_from_running(tmp_path, name):
    project = Project(tmp_path, name, {A: ['require("./missing.js");', PASSES], B: [PASSES]})
    exit_code, results = project.collect()
    assert (exit_code, statuses(results), results.unfinished) == (1, {f"{B}::passes": "passed"}, [])
    (failure,) = results.load_failures
    assert (failure.runner, failure.unit) == (name, A)
    assert "Cannot find module './missing.js'" in failure.message


@each_runner
def test_only_the_tests_in_question_run(tmp_path, name):
    odd = "a (b) > [c]* $d"
    project = Project(
        tmp_path, name, {A: [f'describe("s", () => {{ it("{odd}", () => {{}}); {FAILS} }});'], B: [FAILS]}
    )
    exit_code, results = project.collect(only=[f"{A}::s > {odd}"])
    assert (exit_code, statuses(results), results.unfinished) == (0, {f"{A}::s > {odd}": "passed"}, [])
    exit_code, results = project.collect(only=["test/gone.test.js::passes"])
    assert (exit_code, statuses(results), results.unfinished) == (0, {}, [])


@each_runner
def test_a_test_that_kills_its_process_has_failed_and_the_later_ones_have_no_result(tmp_path, name):
    kills = 'it("kills", () => process.kill(require("node:process").pid, "SIGKILL"));'
    _, results = Project(tmp_path, name, {A: ['it("first", () => {});', kills, PASSES]}).collect()
    found = statuses(results)
    assert found.pop(f"{A}::first", "passed") == "passed"  # vitest may not have heard of it yet
    assert (found, results.unfinished) == ({f"{A}::kills": "failed"}, [name])


@each_runner
def test_a_run_that_a_test_makes_is_not_counted_and_has_no_preload(tmp_path, name):
    inner = f"{NODE_RUNNERS['mocha'].packages}/.bin/mocha inner.js"
    tests = [
        'const { spawnSync } = require("node:child_process");',
        f'it("nests", () => assert.equal(spawnSync("{inner}", {{ shell: true }}).status, 1));',
        'const options = () => spawnSync("node", ["-p", "process.env.NODE_OPTIONS"]).stdout;',
        'it("is alone", () => assert.equal(options(), "undefined\\n"));',
    ]
    project = Project(tmp_path, name, {A: tests})
    edit(project.root, {"inner.js": FAILS})
    exit_code, results = project.collect()
    assert (exit_code, statuses(results)) == (0, {f"{A}::nests": "passed", f"{A}::is alone": "passed"})


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("jest", "jest --bail --maxWorkers 2"),
        ("vitest", "vitest run --globals --bail 1 --pool threads"),
        ("mocha", "mocha --bail"),
        ("mocha", "mocha --bail --parallel --jobs 2"),
        ("mocha", "mocha --bail --no-warnings"),  # An option of Node's makes mocha start itself again.
        ("node --test", "node --test --test-isolation=none --test-reporter dot"),
        ("node --test", f"node {A}; node {B}"),
    ],
)
def test_every_test_has_a_result_however_the_runner_is_started(tmp_path, name, command):
    project = Project(tmp_path, name, {A: [FAILS, PASSES], B: [PASSES, FAILS]})
    exit_code, results = project.collect(command)
    expected = {
        f"{file}::{title}": status for file in (A, B) for title, status in (("passes", "passed"), ("fails", "failed"))
    }
    assert (exit_code, statuses(results), results.unfinished) == (1, expected, [])


@pytest.mark.parametrize(
    ("name", "options", "first_line"),
    [("jest", "", "jest.retryTimes(1);"), ("vitest", " --retry 1", ""), ("mocha", " --retries 1", "")],
)
def test_a_test_that_passes_when_the_runner_tries_it_again_has_passed(tmp_path, name, options, first_line):
    project = Project(tmp_path, name, {A: [first_line, "let tries = 0;", 'it("wavers", () => assert.ok(tries++));']})
    exit_code, results = project.collect(project.runner.command + options)
    assert (exit_code, statuses(results)) == (0, {f"{A}::wavers": "passed"})


@pytest.mark.parametrize("name", ["vitest", "node --test"])
def test_an_error_that_belongs_to_no_test_is_told(tmp_path, name):
    leaks = 'it("leaks", () => { setTimeout(() => Promise.reject(new Error("late")), 1); });'
    waits = 'it("waits", () => new Promise((resolve) => setTimeout(resolve, 50)));'
    exit_code, results = Project(tmp_path, name, {A: [leaks, waits]}).collect()
    assert (exit_code, results.failures) == (1, [])
    assert [(each.unit, each.message) for each in results.load_failures] == [("code outside the tests", "Error: late")]


def test_for_node_subtests_are_tests_and_so_is_a_script_with_none(tmp_path):
    nested = 'it("outer", async (t) => { await t.test("inner", (t) => t.skip("no redis")); });'
    project = Project(tmp_path, "node --test", {A: [nested, 'it.todo("later", () => assert.fail());']})
    edit(project.root, {B: 'throw new RangeError("too far");'})
    _, results = project.collect()
    assert {test.id: (test.status, test.message) for test in results.tests.values()} == {
        f"{A}::outer": ("passed", ""),
        f"{A}::outer > inner": ("skipped", "no redis"),
        f"{A}::later": ("skipped", "todo"),
        B: ("failed", "RangeError: too far"),
    }


def test_the_projects_own_reporter_and_coverage_stay_as_they_are(tmp_path):
    project = Project(tmp_path, "jest", {A: [PASSES]})
    reporter = 'module.exports = class { onRunComplete() { require("fs").writeFileSync("reported", ""); } };'
    edit(
        project.root, {"reporter.js": reporter, "package.json": json.dumps({"jest": {"reporters": ["./reporter.js"]}})}
    )
    assert statuses(project.collect()[1]) == {f"{A}::passes": "passed"}
    assert (project.root / "reported").exists()
    edit(project.root, {A: NODE_RUNNERS["node --test"].tests(PASSES)})
    assert project.collect("node --test --experimental-test-coverage --test-coverage-lines=100")[0] == 0


@pytest.mark.parametrize("manager", ["npm", "yarn", "pnpm"])
def test_a_script_that_sets_node_options_itself_keeps_them_and_is_followed(tmp_path, manager):
    project = Project(
        tmp_path, "mocha", {A: ['it("has them", () => assert.equal(process.env.NODE_OPTIONS, "--no-warnings"));']}
    )
    edit(project.root, {"package.json": with_test_script("{}", "NODE_OPTIONS=--no-warnings mocha")})
    exit_code, results = project.collect(f"pnpm_config_verify_deps_before_run=false {manager} test")
    assert (exit_code, statuses(results)) == (0, {f"{A}::has them": "passed"})


def test_one_check_may_run_several_runners(tmp_path):
    project = Project(tmp_path, "mocha", {A: [PASSES]})
    edit(project.root, {B: NODE_RUNNERS["node --test"].tests(PASSES), "c.test.js": PASSES, "d.test.js": PASSES})
    exit_code, results = project.collect(f"mocha {A} && node --test {B} && jest c.test && vitest run --globals d.test")
    runners = {test.file: test.runner for test in results.tests.values()}
    assert (exit_code, runners) == (0, {A: "mocha", B: "node --test", "c.test.js": "jest", "d.test.js": "vitest"})


@pytest.mark.parametrize(
    ("name", "script"), [("jest", "bin/jest.js"), ("vitest", "vitest.mjs"), ("mocha", "bin/mocha.js")]
)
def test_an_unknown_version_is_left_alone_and_gives_no_results(tmp_path, name, script):
    project = Project(tmp_path, name, {})
    manifest = json.dumps({"name": name, "version": "99.0.0"})
    edit(project.root, {f"new/{name}/package.json": manifest, f"new/{name}/{script}": "process.exitCode = 7;"})
    exit_code, results = project.collect(f"node new/{name}/{script}")
    assert (exit_code, results.runners) == (7, [])
    assert re.fullmatch(rf"Parley follows {name} \d+ to \d+, and this is 99\.0\.0\.", *results.unsupported)
