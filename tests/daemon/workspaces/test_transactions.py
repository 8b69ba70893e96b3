"""Merging edits into files and writing them: all or none, with all that the files had, whenever the writer dies."""

import asyncio
import itertools
import os
import stat
import sys
import tempfile
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parley import ParleyError
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.patches.checkout_files import FileUpdate, read
from parley_daemon.workspaces.patches.journal import Journal, Journals
from parley_daemon.workspaces.patches.merging import Merger
from parley_daemon.workspaces.patches.patch import Content, Edit
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_daemon.workspaces.patches.transaction import Transaction, carry_out
from support.repository import state_of
from support.world import write

IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None  # thousands of flushes to a disk would be slow
WRITING_CALLS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.symlink"}

contents = st.builds(
    Content, st.sampled_from([0o100644, 0o100755, stat.S_IFLNK]), st.sampled_from([b"a", b"b", b"\xff"])
)
trees = st.dictionaries(st.sampled_from([b"a", b"b", b"a/b", b"a/c", b"a/b/c", b"d/e"]), contents).map(
    lambda tree: {path: each for path, each in tree.items() if not any(path.startswith(other + b"/") for other in tree)}
)


def text(data):
    return Content(0o100644, data)


def plan(root, edits, **options):
    return asyncio.run(Merger(root, Git(root, {"PATH": os.defpath}, root.parent), root.parent, **options).plan(edits))


def apply(root, *edits):
    """Apply the edits, and return the function that undoes them."""
    steps = plan(root, edits)
    carry_out(root, steps)
    return lambda: carry_out(root, plan(root, [step.taken_back() for step in steps], umask=None))


def edits_between(before, after):
    """Return the edits from one tree to another, in which the first file that goes is moved to the first that comes."""
    edits = {path: Edit(path, path, before.get(path), after.get(path)) for path in sorted(before | after)}
    for old, new in zip(sorted(before.keys() - after)[:1], sorted(after.keys() - before), strict=False):
        del edits[old]
        edits[new] = Edit(old, new, before[old], after[new])
    return [edit for edit in edits.values() if (edit.old_path, edit.before) != (edit.path, edit.after)]


def checkout_with(folder, tree):
    root = Path(folder) / "checkout"
    root.mkdir(parents=True)
    carry_out(root, [FileUpdate(path, None, each) for path, each in tree.items()])
    return root


@settings(max_examples=80)
@given(before=trees, middle=trees, after=trees)
def test_two_applications_and_one_undo_are_the_identity(before, middle, after):
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as folder:
        root = checkout_with(folder, before)
        start = state_of(root)
        steps = []
        new_folders = []
        for old, new in ((before, middle), (middle, after)):
            transaction = Transaction.of(root, plan(root, edits_between(old, new)))
            transaction.write(is_durable=False)
            assert transaction.finish() == []
            assert {path: read(root, path.decode()) for path in new} == new
            steps += transaction.steps
            new_folders += transaction.new_folders
        undo = Transaction.of(root, plan(root, [step.taken_back() for step in steps[::-1]], umask=None), new_folders)
        undo.write(is_durable=False)
        undo.finish()
        assert state_of(root) == start


def dies_at(call_number, work):
    """Do the work in a child that exits at once before that call to the file system. Return whether it came so far."""
    if (pid := os.fork()) == 0:
        calls = itertools.count()
        sys.addaudithook(lambda event, _: event in WRITING_CALLS and next(calls) == call_number and os._exit(9))
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, 9)
    return code == 9


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@settings(max_examples=6)
@given(before=trees, after=trees)
def test_a_writer_that_dies_at_any_call_leaves_all_with_its_journal_or_nothing(before, after):
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as folder:
        wanted = files_in(checkout_with(f"{folder}/wanted", after))
        for number in itertools.count():
            root = checkout_with(f"{folder}/{number}", before)
            start = state_of(root)
            journals = Journals(PatchStore(root.parent / "patches"))
            steps = plan(root, edits_between(before, after))
            arguments = "job_1", Transaction.of(root, steps), "applied", Journal(bytes(root), steps, [], {})
            has_died = dies_at(number, lambda: journals.carry_out(*arguments))  # noqa: B023
            dies_at(number % 7, journals.settle)
            journals.settle()
            assert not journals.is_half_done("job_1")
            assert files_in(root) == wanted if journals.is_applied("job_1") else state_of(root) == start
            if not has_died:
                assert files_in(root) == wanted
                return


def files_in(root):
    return {path: state for path, state in state_of(root).items() if not stat.S_ISDIR(state[0])}


def test_a_file_that_is_edited_after_the_plan_is_kept_and_nothing_else_changes(tmp_path):
    root = checkout_with(tmp_path, {b"a": text(b"1"), b"b": text(b"1")})
    steps = plan(root, [Edit(name, name, text(b"1"), text(b"2")) for name in (b"a", b"b")])
    write(root / "b", "mine")
    before = state_of(root)
    journals = Journals(PatchStore(tmp_path / "patches"))
    with pytest.raises(ParleyError, match="edited just now, so nothing was changed: b"):
        journals.carry_out("job_1", Transaction.of(root, steps), "applied", Journal(bytes(root), steps, [], {}))
    assert state_of(root) == before
    assert list((tmp_path / "patches").iterdir()) == []


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="Python sets extended attributes only on Linux")
def test_a_file_keeps_its_owner_its_attributes_and_its_hard_links(tmp_path):
    names = ("edited", "linked", "moved", "removed")
    root = checkout_with(tmp_path, {name.encode(): text(b"old\n") for name in names})
    for name in names:
        os.setxattr(root / name, "user.label", name.encode())
        if os.getuid() == 0:
            os.chown(root / name, 1234, 5678)
        (root / name).chmod(0o2640)
    os.link(root / "linked", root / "other name")

    def all_of(name):
        status = (root / name).stat()
        return status.st_mode, status.st_uid, status.st_gid, status.st_nlink, os.getxattr(root / name, "user.label")

    before = list(map(all_of, names))
    old, new = text(b"old\n"), text(b"new\n")
    undo = apply(
        root,
        Edit(b"edited", b"edited", old, new),
        Edit(b"linked", b"linked", old, new),
        Edit(b"moved", b"there", old, new),
        Edit(b"removed", b"removed", old, None),
    )
    assert list(map(all_of, ("edited", "linked", "there"))) == before[:3]
    assert (root / "other name").read_text() == "new\n"
    undo()
    assert list(map(all_of, names)) == before
    assert {path.name: path.read_text() for path in root.iterdir()} == dict.fromkeys((*names, "other name"), "old\n")


def test_two_names_of_one_file_that_are_edited_differently_are_parted(tmp_path):
    root = checkout_with(tmp_path, {b"a": text(b"old")})
    os.link(root / "a", root / "b")
    apply(root, Edit(b"a", b"a", text(b"old"), text(b"one")), Edit(b"b", b"b", text(b"old"), text(b"two")))
    assert {path.name: path.read_text() for path in root.iterdir()} == {"a": "one", "b": "two"}


@pytest.mark.parametrize(("theirs", "ours"), [(b"\n", b"\r\n"), (b"\r\n", b"\n")])
def test_other_line_endings_are_no_conflict_and_are_kept(tmp_path, theirs, ours):
    def lines(words, ending):
        return text(b"".join(word + ending for word in words.split()))

    root = checkout_with(tmp_path, {b"a": lines(b"mine 1 2 3", ours), b"b": lines(b"1", ours)})
    apply(
        root,
        Edit(b"a", b"a", lines(b"1 2 3", theirs), lines(b"1 2 new", theirs)),
        Edit(b"b", b"b", lines(b"1", theirs), None),
    )
    assert {path.name: path.read_bytes() for path in root.iterdir()} == {"a": lines(b"mine 1 2 new", ours).data}


@pytest.mark.parametrize("stage", ["applying", "undoing"])
def test_a_journal_that_release_0_7_left_half_done_is_taken_back(tmp_path, stage):
    root = checkout_with(tmp_path, {b"done": text(b"new"), b"not yet": text(b"old"), b".parley-draft": text(b"n")})
    sides = {"before": {"mode": 0o100644, "data": b"old"}, "after": {"mode": 0o100644, "data": b"new"}}
    steps = [{"path": path, **sides} for path in (b"done", b"not yet")]
    patches = PatchStore(tmp_path / "patches")
    journal = {"root": bytes(root), "steps": steps, "new_folders": [], "folder_modes": {}}
    patches.write("job_1", stage, msgspec.msgpack.encode(journal))
    assert Journals(patches).settle() == ["A crash cut short work on the patch of job_1. The files are without it."]
    assert {path.name: path.read_text() for path in root.iterdir()} == {"done": "old", "not yet": "old"}
    assert list(patches.folder.iterdir()) == []
