"""How JUnit XML becomes results, in the forms that different tools write."""

from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley_daemon.steps.collecting.events import Begin, Result
from parley_daemon.steps.collecting.report_files import from_root
from parley_daemon.steps.collecting.results import Results
from parley_daemon.steps.collecting.runners.junit import JUnit
from support.traces import outcomes_in, results_read_by


def read(report, **options):
    data = report if isinstance(report, bytes) else report.encode()
    return results_read_by(JUnit(), reports=[("out.xml", data)], **options)


def suite(cases):
    return f'<testsuites><testsuite name="all">{cases}</testsuite></testsuites>'


def case(inside="", attributes=""):
    return suite(f'<testcase classname="Pay" name="adds" {attributes}>{inside}</testcase>')


CASES = {
    "a pass that prints": (case("<system-out>failure</system-out>"), "passed"),
    "a failure": (case('<failure message="2 &lt; 3">at Pay.java:4</failure>'), "failed: 2 < 3"),
    "an error with only text": (case("<error><![CDATA[\nno way\n  at Pay.java:4]]></error>"), "failed: no way"),
    "two failures": (case('<failure message="first"/><error message="second"/>'), "failed: first"),
    "a skip": (case('<skipped message="no redis"/>'), "skipped: no redis"),
    "a skip, and then a failure": (case('<skipped/><error message="in teardown"/>'), "failed: in teardown"),
    "Maven's pass at the second try": (case('<flakyFailure message="once"/>'), "passed"),
    "node's failing todo": (case('<skipped type="todo"/><failure message="no"/>'), "skipped: expected to fail"),
    "ctest's disabled test": (case(attributes='status="disabled"'), "skipped"),
    "ctest's missing program": (
        case('<skipped message="Unable to find executable"/>', 'status="notrun"'),
        "failed: Unable to find executable",
    ),
    "pytest's colours": (case('<failure message="#x1B[31mred#x1B[0m"/>'), "failed: red"),
    "characters that XML forbids": (case('<failure message="\x1b[1ma\x00&#27;b"/>'), "failed: ab"),
    "bytes that are no text": (case('<failure message="aXb"/>').encode().replace(b"X", b"\xff"), "failed: a\ufffdb"),
    "a blank line before the declaration": ('\n<?xml version="1.0"?>' + case(), "passed"),
    "UTF-16": (case('<failure message="한"/>').encode("utf-16"), "failed: 한"),
    "Latin-1": (
        ('<?xml version="1.0" encoding="ISO-8859-1"?>' + case('<failure message="é"/>')).encode("latin-1"),
        "failed: é",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_tests_outcome(name):
    report, outcome = CASES[name]
    results = read(report)
    assert (outcomes_in(results), results.runners, results.unfinished) == ({"Pay::adds": outcome}, ["JUnit XML"], [])


def test_a_test_is_named_by_its_class_or_else_its_suite_and_keeps_its_parameters():
    inner = '<testsuite name="inner"><testcase name="adds(int)[1]"/></testsuite>'
    results = read(suite(f'{inner}<testcase classname="same" name="same"/>'))
    assert {test.id: test.name for test in results.tests.values()} == {"inner::adds(int)[1]": "adds", "same": "same"}


@pytest.mark.parametrize(
    ("report", "why"),
    [
        (case()[:-5], "is not XML: unclosed token: line 1, column 96"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + case(), "declares entities or defaults, which are not expanded"),
        (case("<a>" * 1000), "is nested more than 100 deep"),
    ],
    ids=["cut short", "entities", "deep"],
)
def test_a_report_that_cannot_be_read_gives_a_warning_and_no_result(report, why):
    assert read(report) == Results(unsupported=[f"The report out.xml {why}."])


def test_xml_of_another_kind_is_no_run():
    assert read('<coverage><testcase name="a"/></coverage>') == Results()


def test_tests_that_their_own_runner_has_reported_count_once():
    jest = [[Begin(runner="jest"), Result(id="pay.test.js::Pay > adds", name="adds", status="passed")]]
    assert read(case(), other_runs=jest) == Results()
    assert outcomes_in(read(case().replace("adds", "refunds"), other_runs=jest)) == {"Pay::refunds": "passed"}


def test_patterns_start_in_the_checks_folder_and_stay_in_the_repository():
    assert from_root(["out/*.xml", "../top.xml", "../../far.xml"], Path("a[1]")) == ["a[[]1]/out/*.xml", "top.xml"]


PIECES = [b"<testsuite>", b"</testsuite>", b"<testcase name='a'>", b"</testcase>", b"<testcase/>", b"<failure>"]
PIECES += [b"</failure>", b"<skipped/>", b"&#0;", b"&#xd800;", b"&a;", b"<![CDATA[", b"]]>", b"\xff\xfe", b"\x00"]
encodings = st.sampled_from([b"utf-8", b"utf-16", b"shift_jis", b"rot13", b"idna", b"undefined", b"none"])


@given(encodings, st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=8).map(b"".join))
def test_any_file_gives_results_or_a_warning(encoding, inside):
    results = read(b"<?xml version='1.0' encoding='%s'?><testsuite>%s</testsuite>" % (encoding, inside))
    assert len(results.tests) <= inside.count(b"<testcase")
    assert not (results.unsupported and results.runners)


ELEMENTS = {"passed": "", "failed": "<failure/>", "skipped": "<skipped/>"}
titles = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8)


@given(st.dictionaries(titles, st.sampled_from(list(ELEMENTS)), max_size=5), st.data())
def test_a_report_is_read_back_and_gives_no_result_if_it_is_cut_anywhere(statuses, data):
    start = '<testcase classname="" name='
    report = suite("".join(f"{start}{quoteattr(name)}>{ELEMENTS[each]}</testcase>" for name, each in statuses.items()))
    assert outcomes_in(read(report)) == statuses
    assert read(report[: data.draw(st.integers(1, len(report) - 1))]).unsupported
