"""A gate that cannot pass by accident, and reviews that converge."""

import json
import re
import subprocess

import pytest

from support.repository import GIT, commit
from support.reviewers import CODE, INJECTION, prompts, review, reviewers
from support.world import ROOT, SCRIPTS, write


def test_a_large_file_is_split_and_text_that_is_still_unread_fails_the_gate(world, git):
    write(world.project / "app.py", CODE * 3000 + "the_last_line()\n")
    agents = reviewers(world, ann=[])
    assert len(review(world, agents, "--fail-on", "high")["reviewers"]) > 1
    assert any("+the_last_line()" in prompt for prompt in prompts(world))
    write(world.project / "app.py", "x" * 200_000)
    write(world.project / "README", "one line")
    (run,) = json.loads(world.parley("review", agents, "--sarif", "--fail-on", "high", code=1).stdout)["runs"]
    assert not run["invocations"][0]["executionSuccessful"]
    assert review(world, agents, "--fail-on", "high", "--exclude", "*.py")["left_out"] == {"app.py": "excluded"}


def test_lock_files_and_generated_files_are_named_and_skipped_but_a_change_cannot_mark_itself(world, git):
    commit(world.project, {"made.py": "# @generated\n"})
    for name in ("made.py", "app.py", "uv.lock"):
        write(world.project / name, "# @generated\nchanged\n")
    agents = reviewers(world, ann=[])
    assert sorted(review(world, agents)["left_out"]) == ["made.py", "uv.lock"]
    assert review(world, agents, "uv.lock")["reviewers"][0]["files"] == ["uv.lock"]


def test_enough_reviewers_must_have_read_it_and_each_must_exist(world, git):
    agents = reviewers(world, ann=[], bob="No idea.", eve="Nor I.")
    review(world, agents)
    assert review(world, agents, "--fail-on", "high", code=1)["gate_failures"] == ["Not reviewed: app.py."]
    review(world, agents, "--fail-on", "high", "--require", "1")
    review(world, "--agents=ann,bob", "--require", "all", code=1)
    assert "only 3 reviewers" in world.parley("review", agents, "--require", "4", code=1).stderr
    assert "Did you mean 'bob'" in world.parley("review", "--agents=ann,bobb", code=1).stderr


def test_a_dismissal_outlasts_a_move_and_other_words_and_can_be_restored(world, git):
    (finding,) = review(world, reviewers(world, ann=[INJECTION]))["findings"]
    world.parley("review", "--dismiss", finding["id"], "--reason", "the-name-is-trusted")
    assert "the-name-is-trusted" in world.parley("review", "--dismissed").stdout

    write(world.project / "app.py", f"# one\n# two\n{CODE}")
    agents = reviewers(world, ann=[{**INJECTION, "title": "Unescaped argument"}])
    (again,) = review(world, agents, "--fail-on", "high")["findings"]
    assert again["id"] == finding["id"]
    assert again["dismissed"]
    assert any("the-name-is-trusted" in prompt for prompt in prompts(world))

    world.parley("review", "--restore", finding["id"])
    review(world, agents, "--fail-on", "high", code=1)
    assert "has a finding" in world.parley("review", "--dismiss", "nothing", code=1).stderr


def test_a_dismissed_nit_does_not_hide_a_hole_on_its_line(world, git):
    (nit,) = review(world, reviewers(world, ann=[{**INJECTION, "severity": "info", "title": "Prefer f"}]))["findings"]
    world.parley("review", "--dismiss", nit["id"])
    review(world, reviewers(world, ann=[INJECTION]), "--fail-on", "high", code=1)


def test_a_repeated_review_says_what_is_new_still_there_and_gone(world, git):
    zero = {**INJECTION, "title": "Division by zero", "quote": "return 1 / 0"}
    name = {**INJECTION, "severity": "low", "title": "A vague name", "quote": "def run(name):"}
    review(world, reviewers(world, ann=[INJECTION, zero]))
    agents = reviewers(world, ann=[INJECTION, name])
    forgotten = review(world, agents)
    assert [finding["is_carried_over"] for finding in forgotten["findings"]] == [False, True, False]
    assert [finding["history"] for finding in forgotten["findings"]] == ["still_there", "still_there", "new"]
    assert forgotten["gone"] == []
    write(world.project / "app.py", CODE.replace("1 / 0", "1"))
    result = review(world, agents)
    assert [finding["title"] for finding in result["gone"]] == ["Division by zero"]


def test_a_reviewer_can_be_asked_about_its_review(world, git):
    (reviewer,) = review(world, reviewers(world, ann=[INJECTION]))["reviewers"]
    world.parley("ask", "-a", "ann", "--conversation", reviewer["conversation"], "Are you sure?")
    follow_up = next(prompt for prompt in prompts(world) if "Are you sure?" in prompt)
    assert "+def run" in follow_up
    assert "Shell injection" in follow_up


def test_a_dismissal_ends_when_what_the_code_is_given_changes(world, git):
    code = 'def rows(key, request):\n    name = TABLES[key]\n    return db.execute(f"SELECT * FROM {name}")\n'
    write(world.project / "app.py", code)
    finding = {**INJECTION, "line": 2, "title": "SQL injection", "quote": "".join(code.splitlines(True)[1:])}
    world.parley("review", "--dismiss", review(world, reviewers(world, ann=[finding]))["findings"][0]["id"])
    code = code.replace("TABLES[key]", 'request.args["table"]')
    write(world.project / "app.py", code)
    for lines in (code.splitlines(True)[1:], code.splitlines(True)[2:]):
        agents = reviewers(world, ann=[{**finding, "severity": "critical", "quote": "".join(lines)}])
        assert not review(world, agents, "--fail-on", "high", code=1)["findings"][0]["dismissed"]


@pytest.mark.parametrize(
    "reply",
    [
        'I could not read the repository, so this is not a complete review.\n{"findings": []}',
        '{"findings": [], "incomplete": "I could not read the repository"}',
    ],
)
def test_a_reviewer_that_could_not_finish_has_not_passed_the_change(world, git, reply):
    shown = world.parley("review", reviewers(world, ann=reply), code=1).stdout
    assert "I could not read the repository" in shown
    assert "No findings" not in shown


def answer_in_turn(world, *replies):
    """Install the reviewer `ann`, who gives those replies one after the other, and return the `--agents` option."""
    agents = reviewers(world, ann=[])
    for number, reply in enumerate(replies, 1):
        write(world.root / f"reply{number}", reply if isinstance(reply, str) else {"findings": reply})
    script = f"#!/bin/sh\ncat > ~/ann.$$\nset -- ~/ann.*\ncat {world.root}/reply$#\n"
    write(world.bin / "ann", script)
    return agents


def test_an_unreadable_reply_is_asked_for_once_more(world, git):
    result = review(world, answer_in_turn(world, "Line 5 looks bad.", [INJECTION]))
    assert [finding["title"] for finding in result["findings"]] == ["Shell injection"]
    assert len(prompts(world)) == 2


def test_a_grave_finding_with_a_wrong_quote_goes_back_to_its_reviewer(world, git):
    agents = answer_in_turn(world, [{**INJECTION, "quote": "subprocess.call(name)"}], [INJECTION])
    assert review(world, agents, "--fail-on", "high", code=1)["findings"][0]["verified"]


def test_a_grave_finding_that_stays_unverified_is_not_passed_over_in_silence(world, git):
    result = review(world, reviewers(world, ann=[{**INJECTION, "quote": "subprocess.call(name)"}]), "--fail-on", "high")
    assert "The gate passes over" in result["warnings"][0]
    assert len(prompts(world)) == 2


def test_the_manuals_pre_push_hook_reviews_what_is_pushed(world, git):
    hook = re.search(r"pre-push.*?```sh\n(.*?)```", (ROOT / "docs/reviews.md").read_text(), re.S)[1]
    write(world.project / ".git/hooks/pre-push", hook).chmod(0o755)
    git("init", "-q", "--bare", str(world.root / "origin"))
    git("remote", "add", "origin", str(world.root / "origin"))
    git("push", "-q", "--no-verify", "origin", "main")
    git("switch", "-qc", "faulty")
    git("commit", "-qam", "the fault")
    git("switch", "-q", "main")
    reviewers(world, ann=[INJECTION])
    world.configure(f'[projects."{world.project}"]\nagents = ["ann"]\n[agents.ann]')
    world.start()

    def push(*arguments):
        env = {**world.env, "PATH": f"{world.bin}:{SCRIPTS}"}
        return subprocess.run([GIT, "push", "origin", *arguments], cwd=world.project, env=env, capture_output=True)

    refused = push("faulty")
    assert refused.returncode
    assert b"Shell injection" in refused.stdout
    assert push("faulty:main").returncode
    assert push("main:other").returncode == 0
    assert push(":other").returncode == 0
