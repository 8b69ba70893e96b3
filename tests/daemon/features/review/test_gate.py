"""A gate that cannot pass by accident, and reviews that converge."""

import json

from support.repository import commit
from support.reviewers import CODE, INJECTION, prompts, review, reviewers
from support.world import write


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
    result = review(world, reviewers(world, ann=[INJECTION, name]))
    assert [finding["history"] for finding in result["findings"]] == ["still_there", "new"]
    assert [finding["title"] for finding in result["gone"]] == ["Division by zero"]


def test_a_reviewer_can_be_asked_about_its_review(world, git):
    (reviewer,) = review(world, reviewers(world, ann=[INJECTION]))["reviewers"]
    world.parley("ask", "-a", "ann", "--conversation", reviewer["conversation"], "Are you sure?")
    follow_up = next(prompt for prompt in prompts(world) if "Are you sure?" in prompt)
    assert "+def run" in follow_up
    assert "Shell injection" in follow_up
