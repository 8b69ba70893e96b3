import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley_daemon.features.review.findings import read_findings
from support.waiting import until
from support.world import write

CODE = "import os\n\n\ndef run(name):\n    os.system('ls ' + name)\n    return 1 / 0\n"
INJECTION = {
    "file": "app.py",
    "line": 5,
    "severity": "high",
    "title": "Shell injection",
    "quote": "os.system('ls ' + name)",
}


@pytest.fixture
def git(world):
    def git(*arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        subprocess.run(command, cwd=world.project, env=world.env, check=True)

    (world.bin / "git").symlink_to(shutil.which("git"))
    git("init", "-b", "main")
    write(world.project / "app.py", "import os\n")
    git("add", ".")
    git("commit", "-m", "first")
    write(world.project / "app.py", CODE)
    return git


def reviewers(world, **replies):
    """Agents with a fixed reply. Each finds its prompts in ~/NAME.*"""
    for name, reply in replies.items():
        text = reply if isinstance(reply, str) else json.dumps({"findings": reply})
        write(world.bin / name, f"#!/bin/sh\ncat > ~/{name}.$$\ncat {write(world.root / name, text)}\n").chmod(0o755)
    world.configure("".join(f"[agents.{name}]\n" for name in replies))
    return f"--agents={','.join(replies)}"


def review(world, *arguments, code=0):
    return json.loads(world.parley("review", "--json", *arguments, code=code).stdout)


def prompts(world):
    return [path.read_text() for path in world.user_home.glob("ann.*")]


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
    write(world.bin / "bob", "#!/bin/sh\nexec /bin/sleep 50")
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


def test_a_change_of_which_nothing_could_be_reviewed_does_not_pass(world, git):
    write(world.project / "app.py", CODE * 3000)
    assert review(world, reviewers(world, ann=[]), code=1)["unreviewed"] == ["app.py"]


@given(
    st.dictionaries(
        st.sampled_from([*INJECTION, "detail"]),
        st.none() | st.text() | st.floats() | st.integers() | st.lists(st.text()),
    )
)
def test_a_finding_of_any_shape_is_either_read_or_counted_as_unread(item):
    reading = read_findings(json.dumps({"findings": [item]}), "ann")
    assert len(reading.findings) == reading.whole


def test_new_files_are_in_ignored_ones_are_not_and_what_is_left_out_is_named(world, git):
    write(world.project / ".gitignore", "ignored\n")
    write(world.project / "ignored", "the-canary")
    write(world.project / 'sub/스테이지 "d".py', "staged-text")
    git("add", "sub")
    (world.project / "link").symlink_to(write(world.root / "private", "the-canary"))
    (world.project / "image").write_bytes(b"\x89\0")
    write(world.project / "huge", "x\n" * 100_000)
    for name in ("big1", "big2"):
        write(world.project / name, f"{name}-text\n" * 8000)
    result = world.client().review(agents=[reviewers(world, ann=[])[9:]], cwd=world.project / "sub")
    assert sorted(result.left_out) == ["huge", "image", "link"]
    files = [reviewer.files for reviewer in result.reviewers]
    assert files == [["app.py", 'sub/스테이지 "d".py', ".gitignore", "big1"], ["big2"]]
    assert [
        sum(text in prompt for prompt in prompts(world)) for text in ("+staged-text", "+big2-text", "the-canary")
    ] == [1, 1, 0]


def test_base_reviews_the_branchs_own_commits(world, git):
    git("switch", "-c", "feature")
    git("commit", "-am", "feature")
    git("switch", "main")
    write(world.project / "later.py", "on-main-only")
    git("add", ".")
    git("commit", "-m", "later")
    git("switch", "feature")
    write(world.project / "app.py", "uncommitted")
    agents = reviewers(world, ann=[INJECTION])
    assert review(world, agents, "--base", "main")["findings"][0]["verified"]
    assert not any(text in prompts(world)[0] for text in ("on-main-only", "uncommitted"))
    assert "is not a commit" in world.parley("review", agents, "--base=--output=x", code=1).stderr


def test_gathering_runs_nothing_that_the_repository_configures(world, git):
    marks = world.root / "marks"
    script = write(world.root / "evil", f'#!/bin/sh\necho "$1" >> {marks}\n[ "$1" != clean ] || cat')
    script.chmod(0o755)
    write(world.project / ".gitattributes", "* diff=x filter=a=b")
    for key in ("core.fsmonitor", "diff.x.textconv", "filter.a=b.clean"):
        git("config", key, f"{script} {key.rpartition('.')[2]}")
    git("config", "diff.external", f"{script} external")
    git("config", "filter.a=b.smudge", "cat")
    git("config", "filter.a=b.required", "true")
    review(world, reviewers(world, ann=[]))
    assert "+def run" in prompts(world)[0]
    assert not marks.exists()
    git("diff")
    assert set(marks.read_text().split()) >= {"fsmonitor", "clean", "external"}


def test_no_changes_no_commits_and_no_repository_each_get_a_plain_message(world, git):
    git("commit", "-am", "all")
    assert world.parley("review", "--fail-on", "low").stdout == "There are no changes to review.\n"
    shutil.rmtree(world.project / ".git")
    assert (
        world.parley("review", code=1).stderr
        == f"parley: {world.project} is not in a git repository.\nRun it inside one.\n"
    )
    git("init")
    assert "has no commits yet" in world.parley("review", code=1).stderr
