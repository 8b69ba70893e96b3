"""How a file of events becomes results, whatever a test has done to it."""

import json
import os

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley_daemon.steps.collecting.events import read_events
from parley_daemon.steps.collecting.injected.event_file import ending, fields
from parley_daemon.steps.collecting.results import Results, results_of
from parley_daemon.steps.collecting.untrusted_files import TooMuchToRead, UntrustedFolder
from support.traces import outcomes_in

BEGIN = {"event": "begin", "runner": "pytest"}
END = {"event": "end"}


def start(name):
    return {"event": "start", "id": name, "name": name}


def result(name, status, message=""):
    return start(name) | {"event": "result", "status": status, "message": message}


def file_of(*events):
    return b"".join((each if isinstance(each, bytes) else json.dumps(each).encode()) + b"\n" for each in events)


def read(*files):
    return results_of(map(read_events, files))


def test_each_test_has_its_status_and_the_start_of_its_message_on_one_line():
    failure = result("b", "failed", "\x1b[31mno\n  way\x1b[0m " + "x" * 9000)
    results = read(file_of(BEGIN, start("a"), result("a", "passed"), failure, result("c", "skipped", "한"), END))
    assert outcomes_in(results) == {"a": "passed", "b": "failed: no way " + "x" * 493, "c": "skipped: 한"}
    assert (results.runners, results.unfinished) == (["pytest"], [])


def test_a_test_with_no_result_fails_and_its_run_is_unfinished():
    results = read(file_of(BEGIN, start("a"), result("a", "passed"))[:-5])
    assert outcomes_in(results) == {"a": "failed: The run ended in this test, which has no result."}
    assert results.unfinished == ["pytest"]


def test_a_test_that_two_runs_report_fails_if_either_says_so():
    runs = [file_of(BEGIN, result("a", status), END) for status in ("passed", "failed", "skipped")]
    assert outcomes_in(read(*runs)) == outcomes_in(read(*reversed(runs))) == {"a": "failed"}


def test_one_run_that_cannot_be_followed_leaves_no_result_at_all():
    runs = file_of(BEGIN, result("a", "passed"), END), file_of({"event": "unsupported", "message": "Too old."})
    assert read(*runs) == Results(unsupported=["Too old."])


@pytest.mark.parametrize(
    "line",
    [b"\xff\x00", b"[]", result("b", "fine"), {"event": "result"}, b'{"event":"start","x":' + b"[" * 200_000],
    ids=["bytes", "no object", "unknown status", "missing fields", "deep nesting"],
)
def test_a_line_that_is_no_event_is_passed_over(line):
    assert outcomes_in(read(file_of(BEGIN, line, result("a", "passed"), END))) == {"a": "passed"}


@given(st.text(), st.text())
def test_any_text_that_the_injected_code_writes_is_read_back(name, message):
    line = f'{{"event":"result"{fields(id=name, name=name)}{ending("failed", message)}}}\n'
    (event,) = read_events(line.encode())
    assert (event.id, event.name, event.message) == (name, name, message)


names = st.sampled_from(["a", "b", "한\n", "\ud83d", "x" * 5000])
events = st.one_of(
    st.sampled_from([BEGIN, END, {"event": "unloadable"}, {"event": "begin", "runner": None}]),
    st.builds(start, names),
    st.builds(result, names | st.integers(), st.sampled_from(["passed", "failed", "skipped", ""]), names | st.none()),
    st.binary(max_size=20),
)


@given(st.lists(events, max_size=12), st.integers(0, 600))
def test_any_file_gives_bounded_results_that_can_be_stored(lines, cut):
    results = read(file_of(BEGIN, *lines)[: -cut or None])
    assert msgspec.json.decode(msgspec.json.encode(results), type=Results) == results
    assert all(len(test.id) <= 1000 and len(test.message) <= 500 for test in results.tests.values())


@given(st.lists(st.sampled_from(["passed", "failed", "skipped"]), max_size=5), st.data())
def test_a_file_that_is_cut_anywhere_is_never_a_whole_run_and_gains_no_pass(statuses, data):
    tests = [(start(str(number)), result(str(number), status)) for number, status in enumerate(statuses)]
    whole = file_of(BEGIN, *(event for test in tests for event in test), END)
    results = read(whole[: data.draw(st.integers(0, len(whole) - 2))])
    assert results.unfinished == results.runners
    assert all(test.status in ("failed", statuses[int(test.id)]) for test in results.tests.values())


def test_only_regular_files_are_read(tmp_path):
    (tmp_path / "events").mkdir()
    (tmp_path / "events/real").write_text("real")
    (tmp_path / "events/link").symlink_to("real")
    (tmp_path / "linked").symlink_to("events")
    os.mkfifo(tmp_path / "events/pipe")
    assert list(UntrustedFolder(tmp_path).read_all("*/*")) == [("events/real", b"real")]


def test_a_huge_file_is_refused(tmp_path):
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", 2**33)
    with pytest.raises(TooMuchToRead, match="more than 128 MiB"):
        UntrustedFolder(tmp_path).read("huge")
