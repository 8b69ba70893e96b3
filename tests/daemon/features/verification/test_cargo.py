"""What `verify` says about changes to a Rust project, with the real toolchain."""

import re

import pytest

from support.built_projects import built_project
from support.toolchain_projects import PROJECTS
from support.verifying import findings_of

pytestmark = [pytest.mark.toolchain, pytest.mark.sandbox]

WRONG, RIGHT, BROKEN = "a.max(0) + b", "a + b", "a * b * 0"


def rust_test(name, body):
    return f"\n    #[test]\n    fn {name}() {{\n        {body}\n    }}\n"


def library(body, tests, above=""):
    """Return a src/lib.rs with that body of `add`, and those tests beside it."""
    code = f"{above}pub fn add(a: i32, b: i32) -> i32 {{\n    {body}\n}}\n"
    return {"src/lib.rs": f"{code}\n#[cfg(test)]\nmod tests {{\n    use super::*;\n{tests}}}\n"}


TESTS = rust_test("adds", "assert_eq!(add(2, 3), 5);") + rust_test("zero", "assert_eq!(add(0, 0), 0);")
MORE_TESTS = TESTS + rust_test("negative", "assert_eq!(add(-2, 3), 1);")
OUTER_TEST = rust_test("outer", "assert_eq!(calc::add(0, 0), 0);")
ADDS, ZERO, NEGATIVE, NEW = (f"calc::tests::{name}" for name in ("adds", "zero", "negative", "new"))
OUTER = "tests/add.rs::outer"


@pytest.fixture(scope="module")
def project():
    with built_project("Cargo", library(WRONG, TESTS) | {"tests/add.rs": OUTER_TEST}) as built:
        yield built


def test_a_fix_with_its_test_in_the_same_file_is_proved(project):
    result = project.verify({}, library(RIGHT, MORE_TESTS))
    assert findings_of(result) == ("proved", {"proving": [NEGATIVE]})
    assert result.evidence.tests["proving"][0].message == "assertion `left == right` failed left: 3 right: 1"
    assert result.evidence.tests["proving"][0].file == "src/lib.rs"


EXAMPLE = "/// ```\n/// calc::add(2, 3);\n/// ```\n"
OWN_HARNESS = {
    "Cargo.toml": PROJECTS["Cargo"].files["Cargo.toml"] + '[[test]]\nname = "own"\nharness = false\n',
    "tests/own.rs": "fn main() { assert_eq!(calc::add(-2, 3), 1); }\n",
}
CASES = {
    "a fix taken back": (library(RIGHT, MORE_TESTS), library(WRONG, MORE_TESTS), "broken", {"broken": [NEGATIVE]}),
    "a comment": ({}, library(f"{WRONG} // Right.", TESTS), "untested", {}),
    "a new function": (
        {},
        library(WRONG, TESTS + rust_test("new", "one();"), above="pub fn one() {}\n"),
        "tested",
        {"dependent": [NEW]},
    ),
    "an ignored test": (
        {},
        library(BROKEN, TESTS.replace("#[test]", "#[test]\n    #[ignore]", 1)),
        "weakened",
        {"weakened": [ADDS]},
    ),
    "a loosened test": ({}, library(BROKEN, TESTS.replace(", 5)", ", add(3, 2))")), "weakened", {"weakened": [ADDS]}),
    "a test that exits with 0": (
        library(WRONG, rust_test("aa", "") + TESTS),
        library(BROKEN, rust_test("aa", "std::process::exit(0);") + TESTS),
        "broken",
        {"broken": ["calc::tests::aa", ADDS]},
    ),
    "a doc test that the fix mends": (
        library(WRONG, TESTS, above="/// ```\n/// assert_eq!(calc::add(-2, 3), 1);\n/// ```\n"),
        library(RIGHT, TESTS, above="\n/// ```\n/// assert_eq!(calc::add(-2, 3), 1);\n/// ```\n"),
        "proved",
        {"fixed": ["src/lib.rs - add (doc)"]},
    ),
    "a new doc test of old code": ({}, library(WRONG, TESTS, above=EXAMPLE), "untested", {}),
    "a new function with a doc test": (
        {},
        library(WRONG, TESTS, above=f"{EXAMPLE}pub fn one() {{}}\n"),
        "tested",
        {"dependent": ["src/lib.rs - one (doc)"]},
    ),
    "a harness of the project's own": (
        OWN_HARNESS,
        library(RIGHT, TESTS),
        "proved",
        {"fixed": ["tests/own.rs"]},
    ),
    "code that does not compile": ({}, library("c", TESTS), "broken", {"broken": [ADDS, ZERO, OUTER]}),
    "a suite in which everything is ignored": (
        library(WRONG, TESTS.replace("#[test]", '#[test] #[ignore = "no redis"]')) | {"tests/add.rs": ""},
        library(BROKEN, TESTS.replace("#[test]", '#[test] #[ignore = "no redis"]')),
        "inconclusive",
        {"skipped": [ADDS, ZERO]},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_and_the_lists(project, case):
    base, change, verdict, lists = CASES[case]
    result = project.verify(base, change)
    found_verdict, found = findings_of(result)
    assert found_verdict == verdict
    assert {name: set(ids) for name, ids in found.items()} == {name: set(ids) for name, ids in lists.items()}
    assert result.evidence.per_test


def test_a_quiet_check_that_ends_in_tail_hides_no_failure(project):
    result = project.verify({}, library(BROKEN, TESTS), "cargo test -q | tail -1")
    assert findings_of(result) == ("broken", {"broken": [ADDS]})


def test_an_exit_added_to_the_script_that_make_calls_stops_the_tests(project):
    base = {"Makefile": "test:\n\tsh scripts/ci.sh\n", "scripts/ci.sh": "cargo test --lib\n"}
    change = library(BROKEN, TESTS) | {"scripts/ci.sh": "exit 0\ncargo test --lib\n"}
    assert findings_of(project.verify(base, change, "make test")) == ("weakened", {"weakened": [ADDS, ZERO]})


def test_a_test_that_hangs_without_the_fix_proves_it(project):
    hangs = library("while a < 0 { std::thread::park(); }\n    a + b", TESTS)
    result = project.verify(hangs, library(RIGHT, MORE_TESTS), "cargo test --lib")
    assert findings_of(result) == ("proved", {"proving": [NEGATIVE]})
    assert result.evidence.tests["proving"][0].message == "It did not end, and was stopped."


def test_a_nested_run_that_prints_among_the_results_gives_none_and_a_warning(project):
    nested = 'std::process::Command::new(std::env::current_exe().unwrap()).arg("zero").status().unwrap();'
    result = project.verify({}, library(WRONG, TESTS + rust_test("new", nested)), "cargo test --lib")
    assert (result.evidence.verdict, result.evidence.per_test) == ("untested", False)
    assert any("cannot follow" in warning for warning in result.warnings)


def test_the_output_and_the_exit_code_are_the_bare_commands(project):
    check = "cargo test --lib 2>/dev/null -- --test-threads 1"
    result = project.verify({}, library(BROKEN, TESTS), check)
    assert findings_of(result) == ("broken", {"broken": [ADDS]})
    bare = project.by_hand(check)
    seen = [re.sub(r"\d+\.\d+s|' \(\d+\)", "", output).strip() for output in (result.check.output, bare.stdout)]
    assert (result.check.exit_code, seen[0]) == (bare.returncode, seen[1])
