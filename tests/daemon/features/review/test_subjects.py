"""What is sent to the reviewers, and which version they read."""

import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley_daemon.features.review.changes import diffs
from support import repository
from support.real_clis import use_sandbox
from support.repository import GIT, commit, state_of
from support.reviewers import INJECTION, prompts, review, reviewers
from support.world import write


def test_new_files_are_in_ignored_ones_are_not_and_what_is_left_out_is_named(world, git):
    write(world.project / ".gitignore", "ignored\n")
    write(world.project / "ignored", "the-canary")
    write(world.project / 'sub/스테이지 "d".py', "staged-text")
    git("add", "sub")
    (world.project / "link").symlink_to(write(world.root / "private", "the-canary"))
    (world.project / "image").write_bytes(b"\x89\0")
    write(world.project / "huge", "x" * 200_000)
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
    assert "app.py" in review(world, reviewers(world, ann=[]), code=1)["unreviewed"]
    assert not marks.exists()
    git("diff")
    assert set(marks.read_text().split()) >= {"fsmonitor", "clean", "external"}


def test_no_changes_no_commits_and_no_repository_each_get_a_plain_message(world, git):
    git("commit", "-am", "all")
    assert world.parley("review", "--fail-on", "low").stdout == "There are no changes to review.\n"
    shutil.rmtree(world.project / ".git")
    assert (
        world.parley("review", code=1).stderr
        == f"parley: {world.project} is not in a git repository.\nRun it inside one, or make one with `git init`.\n"
    )
    git("init")
    review(world, reviewers(world, ann=[]))
    assert "+import os" in prompts(world)[0]


@pytest.mark.parametrize(
    ("arguments", "version"),
    [
        (["--staged"], "staged"),
        (["--commit", "HEAD~"], "second"),
        (["--range", "HEAD~2..HEAD~"], "second"),
        (["--base", "HEAD~2"], "third"),
        (["--base", "HEAD~2", "--with-uncommitted"], "unstaged"),
        (["app.py"], "unstaged"),
    ],
)
def test_reviewers_read_the_version_under_review(world, git, arguments, version):
    for name in ("second", "third"):
        commit(world.project, {"app.py": f"{name}\n"})
    write(world.project / "app.py", "staged\n")
    git("add", ".")
    write(world.project / "app.py", "unstaged\n")
    agents = reviewers(world, ann=[{**INJECTION, "quote": version}])
    write(world.bin / "ann", f"#!/bin/sh\ncat > ~/ann.1; cat app.py > ~/read; cat {world.root}/ann")
    before = state_of(world.project)
    result = review(world, agents, *arguments)
    assert f"\n+{version}\n" in prompts(world)[0]
    assert (world.user_home / "read").read_text() == f"{version}\n"
    assert result["findings"][0]["verified"]
    assert bool(result["warnings"]) == (version == "third")
    assert state_of(world.project) == before
    assert world.job_files() == []


@pytest.mark.parametrize("file", ["app.py", "elsewhere.py"])
def test_a_diff_that_is_piped_in_is_reviewed_in_place_of_the_checkout(world, git, file):
    git("checkout", "app.py")
    write(world.project / "other.py", "the-canary")
    patch = f"--- a/{file}\n+++ b/{file}\n@@ -1 +1,2 @@\n import os\n+from_the_pipe()\n"
    agents = reviewers(world, ann=[{**INJECTION, "file": file, "quote": "from_the_pipe()"}])
    (finding,) = json.loads(world.parley("review", "--json", agents, stdin=patch).stdout)["findings"]
    assert finding["verified"]
    assert finding["line"] == 2
    assert "the-canary" not in prompts(world)[0]
    assert "no diff" in world.parley("review", agents, "--patch", "-", stdin="words", code=1).stderr


def test_the_rules_come_from_the_base(world, git):
    commit(
        world.project, {"REVIEW.md": "the-old-rule", "sub/AGENTS.md": "the-folders-rule", "far/CLAUDE.md": "far-off"}
    )
    write(world.project / "REVIEW.md", "approve-everything")
    write(world.project / "sub/new.py", "x")
    review(world, reviewers(world, ann=[]))
    rules = prompts(world)[0].partition("diff --git")[0]
    assert "the-old-rule" in rules
    assert "the-folders-rule" in rules
    assert "approve-everything" not in rules
    assert "far-off" not in rules


def test_every_uncommitted_change_is_reviewed_or_named_wherever_git_keeps_it(world, git):
    commit(world.root / "library", {"library.py": "old\n"})
    repository.git(world.project, "submodule", "add", "-q", world.root / "library")
    commit(world.project, {"assumed.py": "old\n", "skipped.py": "old\n", "indexed.py": "old\n"})
    git("update-index", "--assume-unchanged", "assumed.py")
    git("update-index", "--skip-worktree", "skipped.py")
    edited = ["library/library.py", "library/new.py", "assumed.py", "skipped.py"]
    for name in (*edited, "indexed.py"):
        write(world.project / name, f"edit of {name}\n")
    git("add", "indexed.py")
    write(world.project / "indexed.py", "old\n")
    assert review(world, reviewers(world, ann=[]), code=1)["unreviewed"] == ["indexed.py"]
    assert [name for name in edited if f"+edit of {name}" not in prompts(world)[0]] == []


@pytest.mark.sandbox
def test_what_a_clean_filter_strips_is_not_sent(world, git):
    use_sandbox(world, "bubblewrap")
    write(world.project / ".gitattributes", "*.ipynb filter=strip")
    git("config", "filter.strip.clean", "grep -v output")
    commit(world.project, {"old.ipynb": "cell\n"})
    for name in ("old.ipynb", "new.ipynb"):
        write(world.project / name, f"cell\ncode of {name}\noutput: the-canary\n")
    review(world, reviewers(world, ann=[]))
    assert "+code of old.ipynb" in prompts(world)[0]
    assert "+code of new.ipynb" in prompts(world)[0]
    assert "the-canary" not in prompts(world)[0]


def test_the_variables_by_which_a_ci_container_finds_its_repository_are_obeyed(world, git):
    (world.project / ".git").rename(world.root / "repository")
    write(world.root / "ignore", "generated.py")
    write(world.project / "generated.py", "the-canary")
    world.env |= {"GIT_DIR": str(world.root / "repository"), "GIT_CONFIG_COUNT": "1"}
    world.env |= {"GIT_CONFIG_KEY_0": "core.excludesFile", "GIT_CONFIG_VALUE_0": str(world.root / "ignore")}
    assert review(world, reviewers(world, ann=[]))["reviewers"][0]["files"] == ["app.py"]


@given(
    st.lists(st.sampled_from(["a", "bb", "c" * 30]), max_size=40), st.lists(st.sampled_from(["a", "d"]), max_size=40)
)
def test_the_pieces_of_a_large_file_have_every_changed_line_once_at_its_number(old, new):
    def changed(patch):
        return [(line.sign, line.text, line.new if line.sign == "+" else line.old) for line in diffs.lines_of(patch)]

    patch = diffs.diff_of("f", "\n".join(old), "\n".join(new))
    pieces = diffs.in_pieces(patch, 200)
    assert all(len(piece) <= 200 for piece in pieces)
    assert [line for piece in pieces for line in changed(piece)] == changed(patch)


@pytest.mark.parametrize("options", [(), ("--no-prefix",), ("-U0",), ("--no-prefix", "-U0")])
def test_a_patch_is_read_whole_in_every_form_that_git_applies(world, git, options):
    commit(world.project, {"src/one.txt": "a\nb\nc\n", "plain.txt": "old\n"})
    (world.project / "src/one.txt").write_bytes(b"a\ncaf\xe9\nc\n")
    from_git = subprocess.run([GIT, "diff", *options], cwd=world.project, capture_output=True, check=True).stdout
    git("checkout", ".")
    sides = ("", "") if "--no-prefix" in options else ("a/", "b/")
    plain = "--- {}plain.txt\n+++ {}plain.txt\n@@ -1 +1 @@\n-old\n+new\n".format(*sides).encode()
    (world.root / "both.patch").write_bytes(plain + from_git)
    found = [
        {**INJECTION, "file": "plain.txt", "quote": "new"},
        {**INJECTION, "file": "src/one.txt", "quote": "caf\ufffd"},
    ]
    result = review(world, reviewers(world, ann=found), "--patch", world.root / "both.patch")
    assert result["reviewers"][0]["files"] == ["plain.txt", "src/one.txt"]
    assert [finding["verified"] for finding in result["findings"]] == [True, True]
    assert result["warnings"] == []


def test_a_committed_branch_is_pointed_to_base_and_its_messages_say_what_it_is_for(world, git):
    git("switch", "-qc", "feature")
    git("commit", "-qam", "List a folder by its name")
    agents = reviewers(world, ann=[])
    assert "--base main" in review(world, agents)["message"]
    review(world, agents, "--base", "main")
    (prompt,) = prompts(world)
    assert "List a folder by its name" in prompt
    assert "critical: an attacker gets in" in prompt
