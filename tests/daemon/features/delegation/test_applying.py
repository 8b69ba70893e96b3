"""Taking a patch, and taking it back."""

import asyncio
import os
import signal
import stat
import subprocess

import pytest

from parley import ParleyError
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.patches.merging import Merger
from parley_daemon.workspaces.patches.patch import Content, Edit
from parley_protocol.limits import LIMITS
from support.repository import commit, files_of, git, state_of
from support.waiting import until
from support.world import SCRIPTS, write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents")]

LINES = "".join(f"line {number}\n" for number in range(20))
EVERY_KIND = (
    "$ mv long renamed; echo more >> renamed; rm -r folder; echo file > folder; chmod +x test.sh; ln -s value link\n"
    "$ printf '\\000\\001' > binary; printf 'caf\\351\\r\\n\\033[2J' > 'latin 1'\n"
    "$ mkdir -p a/b; printf 'x\\r\\n' > a/b/한"
)


def test_git_takes_the_patch_apply_does_the_same_and_undo_reverses_it(world, project, delegate):
    commit(project, {"long": LINES, "folder/file": "x"})
    before = state_of(project)
    result = delegate(EVERY_KIND)
    assert ("renamed", "long") in [(file.change, file.old_path) for file in result.candidates[0].files]
    git(world.root, "clone", "-q", project, "clone")
    patch = subprocess.run([SCRIPTS / "parley", "jobs", "diff", result.job_id], env=world.env, capture_output=True)
    git(world.root / "clone", "apply", stdin=patch.stdout)

    assert "a/b/한" in world.parley("jobs", "apply", result.job_id).stdout
    assert files_of(project) == files_of(world.root / "clone")
    assert state_of(project)[".git/index"] == before[".git/index"]
    assert "already" in world.parley("jobs", "apply", result.job_id).stderr
    world.parley("jobs", "undo", result.job_id)
    assert state_of(project) == before


def test_apply_merges_with_later_edits_also_across_a_rename(world, project, delegate):
    commit(project, {"long": LINES, "moved": LINES.upper()})
    result = delegate("$ echo theirs >> long; mv moved there")
    write(project / "long", f"ours\n{LINES}").chmod(0o600)
    write(project / "moved", f"ours\n{LINES.upper()}")
    world.client().apply(result.best)
    assert (project / "long").read_text() == f"ours\n{LINES}theirs\n"
    assert stat.S_IMODE((project / "long").stat().st_mode) == 0o600
    assert (project / "there").read_text().startswith("ours")


def test_a_conflict_or_a_link_on_the_way_is_named_and_changes_nothing(world, project, delegate):
    result = delegate("$ echo theirs > value; touch fine; mkdir out; touch out/file")
    write(project / "value", "ours")
    (project / "out").symlink_to(world.user_home)
    before = state_of(project)
    with pytest.raises(ParleyError) as caught:
        world.client().apply(result.job_id)
    assert caught.value.error_type == "conflict"
    assert caught.value.data["files"] == ["out/file", "value"]
    assert state_of(project) == before
    assert not (world.user_home / "file").exists()


@pytest.mark.parametrize("path", [b".git/hooks/x", b"sub/.GIT/config", b"../x", b"/etc/x", ".g\u200cit/x".encode()])
def test_a_patch_never_writes_into_git_or_outside(tmp_path, path):
    merger = Merger(tmp_path, Git(tmp_path, {}, tmp_path), tmp_path)
    with pytest.raises(ParleyError, match="git's own or outside"):
        asyncio.run(merger.plan([Edit(path, path, None, Content(0o100644, b""))]))


def test_undo_merges_round_later_edits_also_in_a_file_that_was_moved(world, project, delegate):
    commit(project, {"long": LINES, "moved": LINES.upper()})
    job_id = delegate("$ echo theirs >> long; mv moved there").job_id
    world.client().apply(job_id)
    write(project / "long", f"mine\n{LINES}theirs\n")
    write(project / "there", "rewritten")
    assert world.client().undo(job_id).files == ["long", "moved", "there"]
    assert (project / "long").read_text() == f"mine\n{LINES}"
    assert (project / "moved").read_text() == "rewritten"


@pytest.mark.parametrize("stash", [["-u"], []], ids=["all of it", "its tracked files"])
def test_undo_while_the_patch_is_stashed_says_so_and_works_afterwards(world, project, delegate, stash):
    before = files_of(project)
    job_id = delegate("$ echo right > value; touch made").job_id
    world.client().apply(job_id)
    git(project, "stash", "-q", *stash)
    said = world.parley("jobs", "undo", job_id, code=1 if stash else 0).stderr
    assert ("do not have the patch now: made, value." if stash else "did not have the patch: value.") in said
    git(project, "stash", "pop", "-q")
    world.client().undo(job_id)
    assert files_of(project) == before
    assert "nothing to undo" in world.parley("jobs", "undo", job_id, code=1).stderr


def test_a_move_of_any_size_is_stored_applied_and_undone_as_a_move(world, project, delegate):
    with (project / "large").open("wb") as file:
        file.truncate(LIMITS.patch_bytes * 4 + 1)
    identity = (project / "large").stat().st_ino
    result = delegate("$ mkdir data; mv large data/")
    assert [(file.old_path, file.path) for file in result.candidates[0].files] == [("large", "data/large")]
    world.client().apply(result.best)
    assert (project / "data/large").stat().st_ino == identity
    assert sum(path.stat().st_size for path in world.home.patches.iterdir()) < 10_000
    world.client().undo(result.best)
    assert (project / "large").stat().st_ino == identity


def test_undo_refuses_to_lose_a_later_edit(world, project, delegate):
    job_id = delegate("$ echo right > value; touch made").job_id
    world.client().apply(job_id)
    write(project / "value", "right\nand mine")
    assert "later edits" in world.parley("jobs", "undo", job_id, code=1).stderr
    assert (project / "made").exists()


def test_a_read_only_session_and_one_of_another_folder_cannot_apply(world, project, delegate):
    job_id = delegate("$ touch made").job_id
    for limits in ({"max_access": "read"}, {"roots": [world.bin]}):
        with pytest.raises(ParleyError) as caught:
            world.client(**limits).apply(job_id)
        assert caught.value.error_type == "forbidden"


@pytest.mark.parametrize("action", ["apply", "undo"])
def test_a_crash_half_way_leaves_the_files_without_the_patch(world, project, delegate, action):
    before = state_of(project)
    job_id = delegate("$ mkdir many; i=1000; while [ $i -lt 2500 ]; do echo $i > many/$i; i=$((i + 1)); done").job_id
    if action == "undo":
        world.client().apply(job_id)
    pid = world.pid
    world.popen("parley", "jobs", action, job_id, stderr=subprocess.DEVNULL)
    while (project / "many/1010").exists() == (action == "undo"):
        pass
    os.kill(pid, signal.SIGKILL)
    assert (project / "many/2499").exists() == (action == "undo"), "the kill came too late"
    until(lambda: not world.is_up())
    assert "A crash cut short" in world.client().jobs().warnings[0]
    assert state_of(project) == before


def test_undo_takes_back_a_patch_that_was_applied_twice_and_restores_a_folders_mode(world, project, delegate):
    commit(project, {"private/file": "x"})
    (project / "private").chmod(0o700)
    before = state_of(project)
    job_id = delegate("$ echo right > value; touch made; rm -r private").job_id
    world.client().apply(job_id)
    (project / "made").unlink()
    assert world.client().apply(job_id).files == ["made"]
    world.client().undo(job_id)
    assert state_of(project) == before


def test_a_file_that_a_sparse_checkout_leaves_out_is_not_replaced(world, project, delegate):
    commit(project, {"near/file": "x", "far/file": "kept"})
    git(project, "sparse-checkout", "set", "near")
    job_id = delegate("$ mkdir far; echo new > far/file").job_id
    assert "sparse checkout leaves out: far/file" in world.parley("jobs", "apply", job_id, code=1).stderr
