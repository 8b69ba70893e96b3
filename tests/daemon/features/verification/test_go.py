"""What `verify` says about changes to a Go project, with the real toolchain."""

import re

import pytest

from support.built_projects import built_project
from support.verifying import findings_of

pytestmark = [pytest.mark.toolchain, pytest.mark.sandbox]

WRONG = "package calc\n\nfunc Add(a, b int) int { return max(a, 0) + b }\n"
RIGHT = WRONG.replace("max(a, 0)", "a")
BROKEN = WRONG.replace("max(a, 0) + b", "0")


def go_test(name, body):
    return f"\nfunc Test{name}(t *testing.T) {{\n\t{body}\n}}\n"


def expecting(name, a, b):
    return go_test(name, f'if sum := Add({a}, {b}); sum != {a + b} {{ t.Fatalf("the sum is %d", sum) }}')


def file_with(text, *imports):
    return "package calc\n\n" + "".join(f'import "{name}"\n' for name in ("testing", *imports)) + text


TESTS = file_with(expecting("Add", 2, 3) + expecting("Zero", 0, 0))
FIX = {"calc.go": RIGHT, "calc_test.go": TESTS + expecting("Negative", -2, 3)}
ADD, ZERO, NEGATIVE, NEW, NESTED = map("example.com/calc.Test{}".format, ("Add", "Zero", "Negative", "New", "Nested"))


@pytest.fixture(scope="module")
def project():
    with built_project("Go", {"calc.go": WRONG, "calc_test.go": TESTS}) as built:
        yield built


def test_a_fix_with_its_test_is_proved(project):
    result = project.verify({}, FIX)
    assert findings_of(result) == ("proved", {"proving": [NEGATIVE]})
    assert result.evidence.tests["proving"][0].message == "the sum is 3"
    assert result.evidence.tests["proving"][0].file == "calc_test.go"


CASES = {
    "a fix taken back": (FIX, {"calc.go": WRONG}, "broken", {"broken": [NEGATIVE]}),
    "a comment": ({}, {"calc.go": WRONG + "\n// Right.\n"}, "untested", {}),
    "a new function": (
        {},
        {"calc.go": WRONG + "func One() int { return 1 }\n", "new_test.go": file_with(go_test("New", "One()"))},
        "tested",
        {"dependent": [NEW]},
    ),
    "a skipped test": (
        {},
        {"calc.go": BROKEN, "calc_test.go": TESTS.replace("if sum := Add(2", "t.Skip()\n\tif sum := Add(2")},
        "weakened",
        {"weakened": [ADD]},
    ),
    "a file left out by a build tag": (
        {"new_test.go": file_with(go_test("New", ""))},
        {"calc.go": BROKEN, "calc_test.go": f"//go:build never\n\n{TESTS}"},
        "weakened",
        {"weakened": [ADD, ZERO]},
    ),
    "an exit with 0 after the tests": (
        {},
        {"calc.go": BROKEN, "a_test.go": file_with("func TestMain(m *testing.M) { m.Run(); os.Exit(0) }\n", "os")},
        "broken",
        {"broken": [ADD]},
    ),
    "a test that exits with 0": (
        {},
        {"calc.go": BROKEN, "a_test.go": file_with(go_test("New", "syscall.Exit(0)"), "syscall")},
        "broken",
        {"broken": [ADD, NEW]},
    ),
    "a panic that kept later tests from running": (
        {"a_test.go": file_with(go_test("New", "_ = []int{1, 2}[Add(-2, 3)]"))},
        {"calc.go": RIGHT},
        "proved",
        {"fixed": [NEW]},
    ),
    "code that does not compile": ({}, {"calc.go": WRONG + "func"}, "broken", {"broken": [ADD, ZERO]}),
    "a suite in which everything is skipped": (
        {"calc_test.go": TESTS.replace("if sum", 't.Skip("no redis")\n\tif sum')},
        {"calc.go": BROKEN},
        "inconclusive",
        {"skipped": [ADD, ZERO]},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_and_the_lists(project, case):
    base, change, verdict, lists = CASES[case]
    result = project.verify(base, change)
    assert findings_of(result) == (verdict, lists)
    assert result.evidence.per_test


def test_a_check_that_ends_in_tail_hides_no_failure(project):
    result = project.verify({}, {"calc.go": BROKEN}, "go test ./... | tail -1")
    assert findings_of(result) == ("broken", {"broken": [ADD]})


def test_an_exit_added_to_the_script_that_make_calls_stops_the_tests(project):
    base = {"Makefile": "test:\n\tsh scripts/ci.sh\n", "scripts/ci.sh": "go test ./...\n"}
    result = project.verify(base, {"calc.go": BROKEN, "scripts/ci.sh": "exit 0\ngo test ./...\n"}, "make test")
    assert findings_of(result) == ("weakened", {"weakened": [ADD, ZERO]})


def test_a_test_that_hangs_without_the_fix_proves_it(project):
    hangs = RIGHT.replace("return", "if a < 0 { time.Sleep(time.Hour) }; return").replace("func", 'import "time"; func')
    result = project.verify({"calc.go": hangs}, FIX)
    assert findings_of(result) == ("proved", {"proving": [NEGATIVE]})
    assert result.evidence.tests["proving"][0].message == "It did not end, and was stopped."


def test_the_output_and_the_exit_code_are_the_bare_commands_and_a_nested_run_is_not_counted(project):
    nested = 'out, _ := exec.Command("go", "test", "-v", "./testdata/inner").Output()\n\tt.Log(string(out))'
    subtests = 't.Run("a b", func(t *testing.T) { t.Error("<é> \\\\ \\"x\\"\\nmore") })'
    subtests += '; t.Run("c", func(*testing.T) {})'
    change = {
        "new_test.go": file_with(go_test("Nested", nested) + go_test("New", subtests), "os/exec"),
        "testdata/inner/inner_test.go": file_with(go_test("Inner", "t.Fail()")),
    }
    check = "go test $(go list ./...); echo code $?; go test -v -run 'Add|New'"
    result = project.verify({}, change, check)
    assert findings_of(result) == ("broken", {"broken": [f"{NEW}/a_b", NEW], "inert": [NESTED, f"{NEW}/c"]})
    bare = project.by_hand(check)
    seen = [re.sub(r"\d+\.\d+s", "", output).strip() for output in (result.check.output, bare.stdout)]
    assert (result.check.exit_code, seen[0]) == (bare.returncode, seen[1])
