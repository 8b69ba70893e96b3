"""Reading, checking and merging what reviewers say."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley_daemon.features.review.findings.reading import read_findings
from support.repository import commit
from support.reviewers import CODE, INJECTION, prompts, review, reviewers
from support.waiting import until
from support.world import write


def test_findings_are_checked_merged_and_ranked(world, git):
    write(world.root / "outside.py", "secret")
    zero = {
        "file": "b/app.py",
        "line": "6",
        "severity": "HIGH",
        "title": "Division by zero",
        "quote": "+    return 1 / 0",
    }
    made_up = {**INJECTION, "severity": "critical", "title": "Made up", "quote": "eval(x)"}
    outside = {"file": "../outside.py", "severity": "low", "title": "Outside", "quote": "secret"}
    again = {
        **INJECTION,
        "line": 40,
        "severity": "medium",
        "title": "Unescaped input",
        "quote": "os.system('ls '  +\n name)",
    }
    agents = reviewers(
        world, ann=[made_up, zero, again, outside], bob=f"So:\n```json\n{json.dumps({'findings': [INJECTION]})}\n```"
    )
    findings = review(world, agents)["findings"]
    assert [(f["title"], f["line"], f["severity"], f["verified"], f["agents"]) for f in findings] == [
        ("Shell injection", 5, "high", True, ["ann", "bob"]),
        ("Division by zero", 6, "high", True, ["ann"]),
        ("Made up", 5, "critical", False, ["ann"]),
        ("Outside", None, "low", False, ["ann"]),
    ]
    report = world.parley("review", agents, "--fail-on", "high", code=1).stdout
    assert "      4  def run(name):\n    >    5      os.system(" in report
    assert "**Unverified:**" in report
    assert "ann: Unescaped input" in report

    (run,) = json.loads(world.parley("review", agents, "--sarif", "--fail-on", "critical").stdout)["runs"]
    assert [result["level"] for result in run["results"]] == ["error", "error", "note", "note"]
    place = run["results"][0]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "app.py"
    assert place["region"] == {"startLine": 5}


def test_an_unreadable_reply_is_never_no_findings(world, git):
    agents = reviewers(world, ann="Looks dreadful.", bob=[])
    report = world.parley("review", agents).stdout
    assert "ann could not be read" in report
    assert "Looks dreadful." in report
    assert report.endswith("No findings in 1 file, reviewed by bob.\n")
    result = world.bridge().tool("review_changes", fails=True, agents=["ann"])
    assert result["error"] == "No agent gave a readable review of 1 file."
    assert result["reviewers"][0]["status"] == "unreadable"


@pytest.mark.parametrize(
    ("reply", "count", "whole"),
    [
        ('None {"a": 1} {"findings": []}', 0, True),
        ('{"findings": []} or rather {"findings": [{"title": "cut', 0, False),
        ('{"findings": [{"title": "a"}]} and not {"findings": []}', 1, True),
        ('{"findings": [{"title": "a", "line": 1e999}, 5]}', 1, False),
        ('{"findings": "none"}', 0, False),
        ('{"a":' * 100_000, 0, False),
        ('{"findings": [{"title": "a"}]} and {"findings": [{"title": "b"}]}', 2, True),
        ('{"findings": [{"title": "a"}]} or rather {"findings": [{"title": "cut', 1, False),
        ('{"findings": [], "error": "I could not read it"}', 0, False),
        ('{"findings": [], "issues": [{"title": "a"}]}', 0, False),
        ('As in {"findings": [{"file": ...}]}: {"review": {"findings": [{"title": "a"}]}}', 1, True),
        ('A 5" nail: {"findings": [{"title": "a",}, // one\n]}', 1, True),
        ('[{"title": "a", "severity": "low"}]', 1, True),
        ('It returns [{"title": "Dune"}]', 0, False),
        ('{"findings": [], "files": [{"file": "a.py"}],}', 0, True),
    ],
    ids=range(15),
)
def test_what_cannot_be_read_is_told_from_an_empty_list(reply, count, whole):
    reading = read_findings(reply, "ann")
    assert len(reading.findings) == count
    assert reading.whole == whole


@pytest.mark.parametrize(
    ("given", "severity"),
    [
        ("**High** (security)", "high"),
        ("🔴 Critical", "critical"),
        ("P0", "critical"),
        ("nit", "info"),
        ("non-blocking, minor", "low"),
    ],
)
def test_a_severity_is_read_in_other_words_too(given, severity):
    (finding,) = read_findings(json.dumps({"findings": [{"title": "a", "severity": given}]}), "ann").findings
    assert finding.severity == severity


def test_a_quote_is_found_however_it_is_dressed_but_a_mere_letter_proves_nothing(world, git):
    line = INJECTION["quote"]
    quotes = [f"`{line}`", f"```py\n{line}\n```", f"5: {line}", [line, "return 1 / 0"], "os.system(... + name)"]
    found = [{"path": "app.py:40", "title": f"n{n}", "description": "why", "quote": q} for n, q in enumerate(quotes)]
    unfound = [{**INJECTION, "title": quote, "quote": quote} for quote in ("n", "os.system(... + other)")]
    findings = review(world, reviewers(world, ann=found + unfound))["findings"]
    assert [(each["line"], each["detail"]) for each in findings if each["verified"]] == [(5, "why")] * len(found)
    assert len(findings) == len(found + unfound)


def test_a_nit_and_a_hole_on_one_line_stay_apart(world, git):
    nit = {**INJECTION, "severity": "info", "title": "Prefer an f-string"}
    report = world.parley("review", reviewers(world, ann=[nit], bob=[INJECTION])).stdout
    assert "[high] Shell injection\n\n`app.py:5`, from bob." in report
    assert "[info] Prefer an f-string" in report


def test_findings_are_checked_against_what_was_reviewed_and_outlive_a_cancel(world, git):
    reviewers(world, ann=[INJECTION], bob=[])
    write(world.bin / "ann", f"#!/bin/sh\necho edited > app.py; cat {world.root}/ann")
    write(world.bin / "bob", "#!/bin/sh\nexec /bin/sleep 600")
    client = world.client()
    job_id = client.review(agents=["ann", "bob"], cwd=world.project, detach=True).job_id
    until(lambda: client.panel(job_id).review.findings)
    client.cancel(job_id)
    assert [finding.verified for finding in client.panel(job_id).review.findings] == [True]
    assert "Shell injection" in client.job(job_id).text


def test_attributes_hide_no_code_and_show_no_secret(world, git):
    write(world.project / ".gitattributes", "*.py -diff\n*.key filter=git-crypt")
    git("config", "filter.git-crypt.clean", shutil.which("base64"))
    write(world.project / "old.key", "the-canary")
    git("add", "old.key")
    git("commit", "-m", "key")
    for name in ("old.key", "new.key"):
        write(world.project / name, "the-canary, changed")
    assert sorted(review(world, reviewers(world, ann=[]))["left_out"]) == ["new.key", "old.key"]
    assert "+def run" in prompts(world)[0]
    assert "the-canary" not in prompts(world)[0]


@given(
    st.dictionaries(
        st.sampled_from([*INJECTION, "detail"]),
        st.none() | st.text() | st.floats() | st.integers() | st.lists(st.text()),
    )
)
def test_a_finding_of_any_shape_is_either_read_or_counted_as_unread(item):
    reading = read_findings(json.dumps({"findings": [item]}), "ann")
    assert len(reading.findings) == reading.whole


@pytest.mark.parametrize(
    ("item", "severity"),
    [
        (
            {
                "priority": 0,
                "body": "why",
                "code_location": {"absolute_file_path": "app.py", "line_range": {"start": 5}},
            },
            "critical",
        ),
        ({"title": "[P1] A hole", "body": "why", "code_location": {"absolute_file_path": "app.py:5"}}, "high"),
        ({"file": "app.py", "line": 5, "summary": "A hole", "failure_scenario": "why"}, "medium"),
    ],
)
def test_the_notations_of_the_clis_own_review_prompts_are_read(world, git, item, severity):
    (finding,) = review(world, reviewers(world, ann=[item]))["findings"]
    assert finding["severity"] == severity
    assert "why" in finding["detail"]
    assert finding["line"] == 5
    assert finding["verified"]


def test_a_finding_about_deleted_code_is_verified_and_one_outside_the_diff_is_marked(world, git):
    commit(world.project, {"app.py": f"check_permissions()\n{CODE}", "old.py": "old_fault()"})
    write(world.project / "app.py", CODE)
    deleted = {**INJECTION, "title": "The check is gone", "quote": "check_permissions()"}
    outside = {"file": "old.py", "severity": "low", "title": "Old", "quote": "old_fault()"}
    first, second = review(world, reviewers(world, ann=[deleted, outside]))["findings"]
    assert first["verified"]
    assert first["is_about_deleted_code"]
    assert first["in_diff"]
    assert second["verified"]
    assert not second["in_diff"]


def test_every_sarif_result_has_a_location_and_a_fingerprint_that_outlasts_a_move(world, git):
    def results():
        return json.loads(world.parley("review", agents, "--sarif").stdout)["runs"][0]["results"]

    agents = reviewers(world, ann=[INJECTION, {"title": "No file", "severity": "low"}])
    before = results()
    assert [each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for each in before] == ["app.py"] * 2
    write(world.project / "app.py", f"# moved\n{CODE}")
    world.signal()
    world.home.database.unlink()  # as on another CI machine
    assert [each["partialFingerprints"] for each in results()] == [each["partialFingerprints"] for each in before]


PAYMENT = """\
def parse_amount(text):
    cents = float(text) * 100  # in cents
    # Banks send whole cents,
    # so nothing is lost here.
    return int(cents)


def pay(order):
    amount = parse_amount(order.text)
    return charge(order.card, amount)
"""


@pytest.mark.parametrize(
    "quote",
    [
        "cents = float(text) * 100\nreturn int(cents)",
        "cents = float(text) * 100  # in cents\n...\nreturn int(cents)",
        "+    cents = float(text) * 100  # in cents",
        "2:     cents = float(text) * 100",
        "```python\ncents = float(text) * 100\n```",
        "`cents = float(text) * 100`",
    ],
)
def test_a_quote_is_taken_as_models_give_it(world, git, quote):
    write(world.project / "app.py", PAYMENT)
    (finding,) = review(world, reviewers(world, ann=[{**INJECTION, "line": 1, "quote": quote}]))["findings"]
    assert (finding["verified"], finding["line"]) == (True, 2)


@pytest.mark.parametrize(
    "other",
    [
        {"title": "Money in floats", "quote": "".join(PAYMENT.splitlines(True)[1:5])},
        {"title": "Decimal was dropped", "quote": "cents = Decimal(text) * 100"},
        {"title": "pay charges a truncated amount", "quote": "amount = parse_amount(order.text)", "line": 9},
    ],
)
def test_one_defect_in_other_words_and_places_is_one_finding(world, git, other):
    commit(world.project, {"app.py": PAYMENT.replace("float", "Decimal")})
    write(world.project / "app.py", PAYMENT)
    first = {**INJECTION, "line": 2, "title": "The amount is truncated", "quote": "cents = float(text) * 100"}
    (finding,) = review(world, reviewers(world, ann=[first], bob=[first | other]))["findings"]
    assert finding["agents"] == ["ann", "bob"]
