"""How TAP becomes results, in a check's output and in the files that prove saves."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley_daemon.steps.collecting.events import Begin, Result
from parley_daemon.steps.collecting.results import LoadFailure, Results
from parley_daemon.steps.collecting.runners.prove import Prove
from parley_daemon.steps.collecting.runners.tap import Tap
from support.traces import outcomes_in, results_read_by
from support.world import write

NO_RESULT = "failed: The run ended in this test, which has no result."


def read(output, **options):
    return results_read_by(Tap(), output=output, **options)


STREAMS = {
    "a plan first": ("1..2\nok 1 a\nnot ok 2 b\n# got 3\n#   not 4\n", {"a": "passed", "b": "failed: got 3 not 4"}),
    "a plan last": ("TAP version 13\nok 1 - a\nok 2 - b\n1..2\n", {"a": "passed", "b": "passed"}),
    "no numbers": ("1..2\nok - a\nnot ok - b\n", {"a": "passed", "b": "failed"}),
    "no names": ("1..2\nok 1\nnot ok 2\n", {"tests with no name": "failed"}),
    "a skip": ("1..1\nok 1 a # SKIP no redis\n", {"a": "skipped: no redis"}),
    "a skip that fails": ("1..1\nnot ok 1 a # skip\n", {"a": "failed"}),
    "a todo": (
        "1..2\nnot ok 1 a # TODO soon\nok 2 b # TODO\n",
        {"a": "skipped: expected to fail: soon", "b": "passed"},
    ),
    "YAML": ("not ok 1 - a\n  ---\n  message: no way\n  ...\n1..1\n", {"a": "failed: no way"}),
    "subtests": ("# Subtest: a\n    1..1\n    not ok 1 - inner\nnot ok 1 - a\n1..1\n", {"a": "failed"}),
    "times": ("1..2\nok 1 a in 12ms\nok 2 - b # time=3.1ms\n", {"a": "passed", "b": "passed"}),
    "colours and CRLF": ("1..1\r\n\x1b[32mok 1 한\x1b[0m\r\n", {"한": "passed"}),
    "other output": ("ok\nbuilding\n1..1\nok 1 a\nokay\nok  \texample.com/pkg\n", {"a": "passed"}),
    "two programs": ("1..1\nok 1 a\nnot ok 1 b\n1..1\n1..1\nok 1 c\n", {"a": "passed", "b": "failed", "c": "passed"}),
}


@pytest.mark.parametrize("case", STREAMS)
def test_a_whole_stream_gives_each_tests_outcome(case):
    output, outcomes = STREAMS[case]
    results = read(output)
    assert (outcomes_in(results), results.runners, results.unfinished) == (outcomes, ["TAP"], [])


@pytest.mark.parametrize("output", ["ok\n", "ok 1 - a\nnot ok 2 - b\n", "1..3\n", "for n in 1..3\nok\n"])
def test_what_only_looks_like_tap_is_no_run(output):
    assert read(output) == Results()


def test_a_stream_that_stops_half_way_fails_in_the_next_test():
    results = read("1..3\nok 1 a\n")
    assert (outcomes_in(results), results.unfinished) == ({"a": "passed", "the test after a": NO_RESULT}, ["TAP"])


def test_bats_may_stop_in_its_first_test():
    assert outcomes_in(read("1..3\n", command="bats test")) == {"the first test": NO_RESULT}


def test_a_last_test_that_does_not_end_is_named_if_it_was_asked_for():
    only = list(read("1..1\nok 1 b\n").tests.values())
    assert outcomes_in(read("1..2\nok 1 a\n", only=only)) == {"a": "passed", "b": NO_RESULT}


def test_a_stream_that_bails_out_is_unfinished():
    assert read("1..1\nok 1 a\nBail out! no database\n").unfinished == ["TAP"]


@pytest.mark.parametrize(
    ("output", "options"),
    [
        ("1..2\nok 2 b\nok 1 a\n", {}),
        ("1..2\n1..2\nok 1 a\nok 1 c\nok 2 b\nok 2 d\n", {}),
        ("1..3\nok 1 a\n", {"command": "bats test | head -2"}),
        ("1..3\nok 1 a\n", {"is_output_cut": True}),
    ],
)
def test_a_stream_that_is_mixed_up_or_filtered_gives_a_warning_and_no_result(output, options):
    assert read(output, **options) == Results(unsupported=["The TAP in the check's output does not keep to its plan."])


def test_beside_another_runner_only_the_tap_of_bats_counts():
    node = [[Begin(runner="node"), Result(id="test.js::a", name="a", status="passed")]]
    output = "ok 1 - a\n1..1\n1..1\nok 1 b\n"
    assert read(output, other_runs=node) == Results()
    assert outcomes_in(read(output, other_runs=node, command="node --test && bats test")) == {"b": "passed"}


def test_a_file_that_bats_cannot_read_is_a_load_failure():
    results = read("1..1\nnot ok 1 bats-gather-tests\n# syntax error\n")
    assert (results.tests, results.load_failures) == ({}, [LoadFailure("TAP", "", "syntax error")])


def read_from_prove(folder, scripts, exit_code):
    write(folder / "prove/1/cwd", "/project/lib\n")
    write(folder / "prove/1/exit-code", exit_code)
    for name, text in scripts.items():
        write(folder / "prove/1" / "/".join("_" * 12) / name, text)
    return results_read_by(Prove(), folder=folder)


def test_proves_tests_are_named_by_their_script_from_the_root(tmp_path):
    scripts = {"t/a.t": "1..1\nok 1 - a\n", "t/b.t": "1..0 # SKIP no redis\n", "t/c.t": "1..2\nnot ok 1 - c\n"}
    results = read_from_prove(tmp_path, scripts, "1\n")
    expected = {"lib/t/a.t::a": "passed", "lib/t/b.t": "skipped: no redis", "lib/t/c.t::c": "failed"}
    assert outcomes_in(results) == expected
    assert [failure.unit for failure in results.load_failures] == ["lib/t/c.t"]


def test_tap_that_contradicts_a_passing_prove_is_not_believed(tmp_path):
    assert read_from_prove(tmp_path, {"t/a.t": "1..1\nnot ok 1 - a\n"}, "0\n").unsupported


PIECES = ["ok", "not ok", " ", " 1", " 2", " 0", " - ", "a", "1..", "0", "2", "9" * 5000, " # SKIP", " # TODO", "#"]
PIECES += ["\n", "\n1..2\n", "\nok 1", "\nnot ok 2", "\r", "    ", "Bail out!", "message: ", "\x1b[0m", "\x00", "٣"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
def test_any_output_gives_results_that_it_has_lines_for(output):
    results = read(output)
    assert sum(test.status != "failed" for test in results.tests.values()) <= output.count("ok")
    assert results.runners == [] or "1.." in output


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.booleans(), st.data())
def test_a_stream_is_read_back_and_is_never_whole_with_a_line_missing(passes, has_plan_first, data):
    points = [f"{'ok' if is_ok else 'not ok'} {number} - t{number}\n" for number, is_ok in enumerate(passes, 1)]
    plan = f"1..{len(passes)}\n"
    lines = [plan, *points] if has_plan_first else [*points, plan]
    expected = {f"t{number}": "passed" if is_ok else "failed" for number, is_ok in enumerate(passes, 1)}
    assert outcomes_in(read("".join(lines))) == expected
    lines.remove(data.draw(st.sampled_from(lines)))
    results = read("".join(lines))
    assert results.unfinished == results.runners
