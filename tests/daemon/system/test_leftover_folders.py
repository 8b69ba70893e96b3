"""Whatever an agent or a check leaves in its folder is removed, and never stops a job or a start."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from parley_daemon.system.disk.files import remove_folder
from support.world import write

DIG = """
import os, sys
depth, name = sys.argv[1:]
for _ in range(int(depth)):
    os.mkdir(name)
    os.chdir(name)
open("file", "w").close()
"""


def dig(folder):
    """Make a tree that exceeds both Python's recursion limit and the longest path that Linux takes."""
    folder.mkdir(parents=True)
    subprocess.run([sys.executable, "-c", DIG, "1200", "deep"], cwd=folder, check=True)


@pytest.fixture
def digging(world):
    """The shell command that makes a file in nested folders. It takes their number, and their name."""
    yield f"{os.path.realpath(sys._base_executable)} {write(world.bin / 'dig.py', DIG)}"
    subprocess.run(["rm", "-rf", world.project, world.home.workspaces], check=True)  # too deep for `shutil`


def without_privileges():
    """Return the words that run a command to which the modes of files apply, as they do not to root."""
    if os.getuid():
        return []
    if not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to give up its privileges")
    return ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def remove_in_a_child(folder):
    """Call `remove_folder` without privileges and with 32 file descriptors, and return what it logs."""
    script = (
        "import pathlib, resource, sys; from parley_daemon.system.disk.files import remove_folder;"
        "resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)); remove_folder(pathlib.Path(sys.argv[1]))"
    )
    command = [*without_privileges(), sys.executable, "-c", script, folder]
    return subprocess.run(command, check=True, capture_output=True, text=True).stderr


def test_a_deep_tree_is_removed_with_few_descriptors(tmp_path):
    dig(tmp_path / "top")
    assert remove_in_a_child(tmp_path / "top") == ""
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("mode", [0o000, 0o100, 0o400, 0o500], ids=oct)
def test_folders_are_removed_whatever_their_modes(tmp_path, mode):
    file = write(tmp_path / "top/outer/inner/file", "")
    for path in (file, *file.parents[:3]):
        path.chmod(mode)
    assert remove_in_a_child(tmp_path / "top") == ""
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("link", ["top", "top/inner/link"])
def test_a_link_is_removed_and_its_target_is_left_as_it_is(tmp_path, link):
    kept = write(tmp_path / "outside/shut/file", "kept")
    kept.parent.chmod(0o500)
    (tmp_path / link).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / link).symlink_to(tmp_path / "outside")
    remove_folder(tmp_path / "top")
    assert [path.name for path in tmp_path.iterdir()] == ["outside"]
    assert kept.read_text() == "kept"
    assert kept.parent.stat().st_mode & 0o777 == 0o500


def test_what_cannot_be_removed_is_logged_and_the_rest_goes(tmp_path):
    top = write(tmp_path / "shut/top/file", "").parent
    top.parent.chmod(0o500)
    assert remove_in_a_child(top) == f"could not remove {top}: Permission denied\n"
    assert list(top.iterdir()) == []


def test_a_folder_that_is_not_there_is_not_logged(tmp_path):
    assert remove_in_a_child(tmp_path / "missing") == ""


@pytest.mark.sandbox
def test_a_check_that_leaves_deep_folders_passes_and_nothing_is_left(world, project, delegate, digging):
    check = f'{digging} 1200 deep && (cd "$TMPDIR" && {digging} 40 {"d" * 200}) && sh test.sh'
    result = delegate("$ echo right > value", check=check)
    assert result.baseline.output == ""
    assert result.candidates[0].check.status == "passed"
    assert [file.path for file in result.candidates[0].files] == ["value"]
    assert world.job_files() == []


@pytest.mark.sandbox
def test_an_agents_file_1200_folders_down_is_applied_and_undone(world, project, delegate, digging):
    deep = "d/" * 1200 + "file"
    result = delegate(f"$ {digging} 1200 d", check=f"test -f {deep}")
    assert world.client().apply(result.job_id).files == [deep]
    assert (project / deep).is_file()
    world.parley("jobs", "undo", result.job_id)
    assert not (project / "d").exists()
    assert world.job_files() == []


@pytest.mark.sandbox
@pytest.mark.parametrize("depth", [40, 50], ids=["too long only from the root", "too long for git"])
def test_an_agents_file_whose_path_is_too_long_does_not_cost_its_other_edits(world, project, delegate, digging, depth):
    result = delegate(f"$ {digging} {depth} {'d' * 100}; echo right > value", check="sh test.sh")
    assert result.candidates[0].check.status == "passed"
    assert [file.path for file in result.candidates[0].files] == ["value"]
    assert world.job_files() == []


def test_the_daemon_starts_over_deep_leftovers_and_removes_them(world):
    world.start().signal(signal.SIGKILL)
    leftovers = [world.home.runs / "old", world.home.workspaces / "job_old"]
    for folder in leftovers:
        dig(folder / "job_old/files")
    assert world.ask("hi", "echo").text == "hi"
    assert not any(folder.exists() for folder in leftovers)
