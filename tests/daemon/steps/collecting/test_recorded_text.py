"""How the text of `go test`, `cargo test` and ctest becomes results, also where it is cut short or mixed up."""

import json
from functools import partial

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley_daemon.steps.collecting.recording import Recording
from parley_daemon.steps.collecting.results import LoadFailure, results_of
from parley_daemon.steps.collecting.runners import cargo, ctest, go
from support.traces import outcomes_in

NO_RESULT = "failed: The run ended in this test, which has no result."
RUNNING = "     Running unittests src/lib.rs (target/debug/deps/calc-0123456789abcdef)"


def go_event(action, test="", output="", **rest):
    return json.dumps({"Time": "now", "Action": action, "Package": "calc", "Test": test, "Output": output, **rest})


def go_lines(statuses):
    words = {"passed": "pass", "failed": "fail", "skipped": "skip"}
    lines = [go_event("start")]
    for number, status in enumerate(statuses):
        test = f"t{number}"
        frame = f"--- {words[status].upper()}: {test} (0.00s)\n"
        lines += [go_event("run", test), go_event("output", test, frame), go_event(words[status], test)]
    verdict, last_line = ("fail", "FAIL") if "failed" in statuses else ("pass", "ok  ")
    endings = (f"{verdict.upper()}\n", f"{last_line}\tcalc\t0.01s\n")
    return [*lines, *(go_event("output", output=text) for text in endings), go_event(verdict)]


def cargo_lines(statuses):
    words = {"passed": "ok", "failed": "FAILED", "skipped": "ignored"}
    lines = [RUNNING, "", f"running {len(statuses)} tests"]
    lines += [f"test t{number} ... {words[status]}" for number, status in enumerate(statuses)]
    if failures := [f"    t{number}" for number, status in enumerate(statuses) if status == "failed"]:
        lines += ["", "failures:", "", "failures:", *failures]
    counts = "{} passed; {} failed; {} ignored".format(*map(statuses.count, words))
    return [*lines, "", f"test result: {'FAILED' if failures else 'ok'}. {counts}; 0 measured; 0 filtered out"]


def ctest_lines(statuses):
    words = {"passed": "   Passed", "failed": "***Failed", "skipped": "***Skipped"}
    lines = ["Test project /project/build"]
    for number, status in enumerate(statuses):
        lines.append(f"    Start {number + 1}: t{number}")
        lines.append(f"{number + 1}/{len(statuses)} Test #{number + 1}: t{number} .......{words[status]}    0.01 sec")
    return [*lines, "", f"50% tests passed, {statuses.count('failed')} tests failed out of {len(statuses)}"]


# Each runner's parser, what it prints for tests with those statuses, and what stands before a test's name in its id.
RUNNERS = {
    "go": (partial(go.runs_in, root="/project"), go_lines, "calc."),
    "cargo": (cargo.runs_in, cargo_lines, "calc::"),
    "ctest": (ctest.runs_in, ctest_lines, ""),
}
STATUSES = st.lists(st.sampled_from(["passed", "failed", "skipped"]), min_size=1, max_size=6)


def read(runner, lines, **rest):
    return results_of(RUNNERS[runner][0](Recording("\n".join(lines), **rest)))


def statuses_in(results):
    return {test.id: test.status for test in results.tests.values()}


def expected_of(runner, statuses):
    return {f"{RUNNERS[runner][2]}t{number}": status for number, status in enumerate(statuses)}


def passing(statuses):
    return {test for test, status in statuses.items() if status == "passed"}


@pytest.mark.parametrize("runner", RUNNERS)
@given(STATUSES)
def test_a_whole_run_is_read_back(runner, statuses):
    results = read(runner, RUNNERS[runner][1](statuses))
    assert (statuses_in(results), results.unfinished) == (expected_of(runner, statuses), [])


@pytest.mark.parametrize("runner", RUNNERS)
@given(STATUSES, st.booleans(), st.data())
def test_a_run_that_is_cut_anywhere_gains_no_pass_and_hides_no_test(runner, statuses, has_exited, data):
    text = "\n".join(RUNNERS[runner][1](statuses))
    results = read(runner, [text[: data.draw(st.integers(0, len(text)))]], has_exited=has_exited)
    expected = expected_of(runner, statuses)
    assert passing(statuses_in(results)) <= passing(expected)
    assert results.unfinished or statuses_in(results) in ({}, expected)


@pytest.mark.parametrize("runner", RUNNERS)
@given(STATUSES, st.data())
def test_a_line_that_is_lost_or_repeated_turns_no_test_into_a_pass(runner, statuses, data):
    lines = RUNNERS[runner][1](statuses)
    places = st.integers(0, len(lines) - 1)
    place = data.draw(places)
    lines[place : place + 1] = data.draw(st.sampled_from([[], [lines[place], lines[data.draw(places)]]]))
    expected = expected_of(runner, statuses)
    assert passing(statuses_in(read(runner, lines))) & expected.keys() <= passing(expected)


ODD_LINES = [
    "[" * 5000,
    "test " + "a ... " * 500,
    "running 99999999999999999999 tests",
    "running ٣ tests",
    "   Doc-tests calc",
    "test src/lib.rs - add (line 3) ... ok",
    "---- t0 stdout ----",
    "thread 't0' panicked at src/lib.rs:1:1:",
    "error: could not compile `calc`",
    "error: test failed, to rerun pass `--lib`",
    "FAIL\tcalc [build failed]",
    '{"Action": 1}',
    go_event("output", "t0", "panic: \ud800\n"),
    go_event("pause", "t0"),
    go_event("fail", FailedBuild="calc"),
    f"{'9' * 5000}/{'9' * 5000} Test #1: t0 Passed",
]


@pytest.mark.parametrize("runner", RUNNERS)
@given(st.data(), st.booleans(), st.booleans())
def test_any_text_gives_results_that_can_be_stored(runner, data, has_exited, has_succeeded):
    line = st.sampled_from(RUNNERS[runner][1](["passed", "failed", "skipped"])) | st.sampled_from(ODD_LINES) | st.text()
    lines, errors = data.draw(st.lists(line, max_size=25)), data.draw(st.lists(line, max_size=2))
    results = read(runner, lines, errors="\n".join(errors), has_exited=has_exited, has_succeeded=has_succeeded)
    assert len(results.tests) <= len(lines)
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(results), type=type(results)) == results


@pytest.mark.parametrize("runner", ["go", "cargo"])
def test_a_run_that_succeeds_in_an_unknown_format_gives_a_warning(runner):
    assert read(runner, ["All is well."], has_succeeded=True).unsupported


def test_go_gives_the_packages_pass_to_a_test_that_exits_and_that_is_no_pass():
    lines = [go_event("run", "t0"), go_event("output", "t0", "ok  \tcalc\t0.01s\n"), go_event("pass", "t0")]
    assert outcomes_in(read("go", lines)) == {"calc.t0": NO_RESULT}


def test_go_names_a_package_that_does_not_compile_by_its_first_error():
    errors = (go_event("build-output", output=text, ImportPath="calc") for text in ("# calc\n", "undefined: One\n"))
    results = read("go", [*errors, go_event("fail", FailedBuild="calc")])
    assert results.load_failures == [LoadFailure("go test", "calc (package)", "undefined: One")]


CARGO_LINES = {
    "test t0 - should panic ... ok": "calc::t0",
    "a child's print test t0 ... ok": "calc::t0",
    "test a name with spaces   ... ok": "calc::a name with spaces",
    "test t0 ... its own print\nok": "calc::t0",
}


@pytest.mark.parametrize("line", CARGO_LINES)
def test_cargos_line_for_a_test(line):
    lines = [line if each.startswith("test t0") else each for each in cargo_lines(["passed"])]
    assert outcomes_in(read("cargo", lines)) == {CARGO_LINES[line]: "passed"}


def test_a_run_in_a_rust_tests_captured_output_is_not_counted():
    lines = cargo_lines(["failed"])
    place = lines.index("failures:") + 1
    lines[place:place] = ["---- t0 stdout ----", *cargo_lines(["passed", "passed"])]
    assert statuses_in(read("cargo", lines)) == {"calc::t0": "failed"}


@pytest.mark.parametrize(
    ("ending", "has_succeeded", "outcome"),
    [
        ([], True, "passed"),
        (["error: test failed, to rerun pass `--lib`", "error: 1 target failed:"], False, "failed"),
        ([], False, NO_RESULT),
    ],
)
def test_a_rust_binary_with_its_own_harness_passes_only_if_cargo_says_so(ending, has_succeeded, outcome):
    assert outcomes_in(read("cargo", [RUNNING, *ending], has_succeeded=has_succeeded)) == {"calc": outcome}


def test_cargos_streams_are_matched_by_their_order():
    results = read("cargo", cargo_lines(["passed"])[1:], errors=RUNNING)
    assert outcomes_in(results) == {"calc::t0": "passed"}


@pytest.mark.parametrize(
    ("words", "outcome"),
    [
        ("***Exception: SegFault  0.01 sec", "failed: Exception: SegFault"),
        ("***Failed  Error regular expression found. Regex=[sum", "failed: Failed Error regular expression found."),
    ],
)
def test_ctests_words_for_a_failure(words, outcome):
    lines = [line.replace("***Failed    0.01 sec", words) for line in ctest_lines(["failed"])]
    assert outcomes_in(read("ctest", lines)) == {"t0": outcome}


def test_a_google_test_is_named_as_in_its_file():
    lines = [line.replace("t0", "Signs/Calc.Adds/0") for line in ctest_lines(["passed"])]
    assert [(test.id, test.name) for test in read("ctest", lines).tests.values()] == [("Signs/Calc.Adds/0", "Adds")]
