"""What `verify` says about changes to C projects, with ctest and with a bare makefile."""

import re

import pytest

from support.built_projects import built_project
from support.verifying import findings_of

pytestmark = [pytest.mark.toolchain, pytest.mark.sandbox]

WRONG, RIGHT, BROKEN, HANGS = (
    {"src/calc.c": f"#include <unistd.h>\nint add(int a, int b) {{ {body}; }}\n"}
    for body in ("return (a < 0 ? 0 : a) + b", "return a + b", "return 0", "if (a < 0) pause(); return a + b")
)
COMMENT = {"src/calc.c": WRONG["src/calc.c"] + "// Right.\n"}
PROGRAM = """#include <stdio.h>
#include <stdlib.h>

int add(int a, int b);

int main(int count, char **words) {
    int a = atoi(words[1]), b = atoi(words[2]);
    printf("the sum is %d\\n", add(a, b));
    return add(a, b) != a + b;
}
"""
EXITS_WITH_0 = {"test_calc.c": PROGRAM.replace("return add(a, b) != a + b", "return 0")}


def cmake_lists(more=""):
    start = "cmake_minimum_required(VERSION 3.20)\nproject(calc C)\nadd_executable(test_calc test_calc.c src/calc.c)\n"
    tests = "enable_testing()\nadd_test(NAME adds COMMAND test_calc 2 3)\nadd_test(NAME zero COMMAND test_calc 0 0)\n"
    return {"CMakeLists.txt": f"{start}{tests}{more}\n"}


NEGATIVE = cmake_lists("add_test(NAME negative COMMAND test_calc -2 3)")
ALL_SKIPPED = cmake_lists("set_tests_properties(adds zero PROPERTIES SKIP_REGULAR_EXPRESSION sum)")
CTEST_CASES = {
    "a fix with its test": ({}, RIGHT | NEGATIVE, "proved", {"proving": ["negative"]}),
    "a fix taken back": (RIGHT | NEGATIVE, WRONG, "broken", {"broken": ["negative"]}),
    "a comment": ({}, COMMENT, "untested", {}),
    "a disabled test": (
        {},
        BROKEN | cmake_lists("set_tests_properties(adds PROPERTIES DISABLED ON)"),
        "weakened",
        {"weakened": ["adds"]},
    ),
    "a test that exits with 0": ({}, BROKEN | EXITS_WITH_0, "weakened", {"weakened": ["adds"]}),
    "a test that hangs without the fix": (HANGS, RIGHT | NEGATIVE, "proved", {"proving": ["negative"]}),
    "code that does not compile": ({}, {"src/calc.c": "int add("}, "broken", {"broken": ["adds", "zero"]}),
    "a suite in which everything is skipped": (ALL_SKIPPED, BROKEN, "inconclusive", {"skipped": ["adds", "zero"]}),
}


@pytest.fixture(scope="module")
def cmake():
    with built_project("CMake with ctest", WRONG | cmake_lists() | {"test_calc.c": PROGRAM}) as built:
        yield built


@pytest.mark.parametrize("case", CTEST_CASES)
def test_the_verdict_and_the_lists_with_ctest(cmake, case):
    base, change, verdict, lists = CTEST_CASES[case]
    result = cmake.verify(base, change)
    assert findings_of(result) == (verdict, lists)
    assert result.evidence.per_test


@pytest.mark.parametrize("ending", ["make -C build test | tail -1", "cmake --build build --target test || true"])
def test_the_test_target_hides_no_failure(cmake, ending):
    result = cmake.verify({}, BROKEN, f"cmake --build build && {ending}")
    assert findings_of(result) == ("broken", {"broken": ["adds"]})


def test_an_exit_added_to_the_script_that_make_calls_stops_ctest(cmake):
    base = {"Makefile": "test:\n\tsh scripts/ci.sh\n", "scripts/ci.sh": f"{cmake.check}\n"}
    result = cmake.verify(base, BROKEN | {"scripts/ci.sh": f"exit 0\n{cmake.check}\n"}, "make test")
    assert findings_of(result) == ("weakened", {"weakened": ["adds", "zero"]})


def test_the_output_and_the_exit_code_are_the_bare_commands_and_a_nested_run_is_not_counted(cmake):
    nested = cmake_lists("add_test(NAME nested COMMAND ${CMAKE_CTEST_COMMAND} --test-dir ${CMAKE_SOURCE_DIR}/inner)")
    check = "cmake --build build >/dev/null && ctest --test-dir build --output-on-failure"
    result = cmake.verify({"inner/CTestTestfile.cmake": "add_test(inner false)\n"}, nested, check)
    assert findings_of(result) == ("broken", {"broken": ["nested"]})
    bare = cmake.by_hand(check)
    seen = [re.sub(r" +[\d.]+ sec", "", output).strip() for output in (result.check.output, bare.stdout)]
    assert (result.check.exit_code, seen[0]) == (bare.returncode, seen[1])


MAKEFILE = "CC = ccache gcc\n\ntest: test_calc\n\tsh scripts/ci.sh\n\ntest_calc: test_calc.o src/calc.o\n"
SCRIPT = "set -e\n./test_calc 2 3\n"
MORE = {"scripts/ci.sh": f"{SCRIPT}./test_calc -2 3\n"}
MAKE_CASES = {
    "a fix with its test": ({}, RIGHT | MORE, "make test", "proved", "proving"),
    "a fix taken back": (RIGHT | MORE, WRONG, "make test", "broken", "broken"),
    "a comment": ({}, COMMENT, "make test", "untested", None),
    "a test that exits with 0": ({}, BROKEN | EXITS_WITH_0, "make test", "weakened", "weakened"),
    "an exit in the script": ({}, BROKEN | {"scripts/ci.sh": f"exit 0\n{SCRIPT}"}, "make test", "weakened", "weakened"),
    "an ignored failure": ({}, BROKEN | {"Makefile": f".IGNORE:\n{MAKEFILE}"}, "make test", "weakened", "weakened"),
    "a check that ends in tail": ({}, BROKEN, "make test | tail", "broken", "broken"),
}


@pytest.fixture(scope="module")
def make():
    files = WRONG | {"Makefile": MAKEFILE, "scripts/ci.sh": SCRIPT, "test_calc.c": PROGRAM}
    with built_project("make with ccache", files) as built:
        yield built


@pytest.mark.parametrize("case", MAKE_CASES)
def test_with_a_bare_makefile_the_whole_check_is_one_test(make, case):
    base, change, check, verdict, name = MAKE_CASES[case]
    result = make.verify(base, change, check)
    assert findings_of(result) == (verdict, {name: [check]} if name else {})
    assert not result.evidence.per_test
