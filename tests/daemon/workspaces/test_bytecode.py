"""A copy gets the checkout's bytecode where that is surely of the copy's source, and nowhere else."""

import os
import subprocess
import sys

import pytest

from parley_daemon.workspaces.provided.bytecode import provide_bytecode
from support.repository import commit
from support.verifying import verify_change
from support.waiting import until
from support.world import write

OLD, NEW = "print('old')\n", "print('new')\n"


def imported_in(folder):
    """Import `calc`. Return what it prints, and whether its bytecode was used."""
    done = subprocess.run([sys.executable, "-Svc", "import calc"], cwd=folder, env={}, capture_output=True, text=True)
    return done.stdout.strip(), f"matches {folder}/calc.py" in done.stderr


def compile_old(folder):
    """Write and import `calc`, a tick of the file system's clock apart."""
    source = write(folder / "calc.py", OLD)
    os.utime(source, (1e9, 1e9))
    until(lambda: write(folder.parent / "clock", "tick").stat().st_mtime_ns > source.stat().st_ctime_ns)
    imported_in(folder)


@pytest.fixture
def checkout(tmp_path):
    compile_old(tmp_path / "checkout")
    return tmp_path / "checkout"


@pytest.mark.parametrize(("text", "outcome"), [(OLD, ("old", True)), (NEW, ("new", False))])
def test_bytecode_is_used_only_for_the_same_source(checkout, text, outcome):
    copy = write(checkout.parent / "copy/calc.py", text).parent
    provide_bytecode(["calc.py"], checkout, copy)
    assert imported_in(copy) == outcome


def test_bytecode_that_a_quick_edit_has_left_stale_is_not_used(checkout):
    os.utime(write(checkout / "calc.py", NEW), (1e9, 1e9))
    copy = write(checkout.parent / "copy/calc.py", NEW).parent
    provide_bytecode(["calc.py"], checkout, copy)
    assert (imported_in(checkout), imported_in(copy)) == (("old", True), ("new", False))


@pytest.mark.parametrize("link", ["copy", "copy/__pycache__"])
def test_nothing_is_written_where_the_copy_has_a_link(checkout, link):
    elsewhere = write(checkout.parent / "elsewhere/calc.py", OLD).parent
    if link != "copy":
        write(checkout.parent / "copy/calc.py", OLD)
    (checkout.parent / link).symlink_to(elsewhere)
    provide_bytecode(["calc.py"], checkout, checkout.parent / "copy")
    assert list(elsewhere.iterdir()) == [elsewhere / "calc.py"]


def test_nothing_is_read_through_a_link_in_the_checkout(checkout):
    (checkout / "__pycache__").symlink_to((checkout / "__pycache__").rename(checkout.parent / "elsewhere"))
    copy = write(checkout.parent / "copy/calc.py", OLD).parent
    provide_bytecode(["calc.py"], checkout, copy)
    assert imported_in(copy) == ("old", False)


@pytest.mark.sandbox
@pytest.mark.usefixtures("shell_agents")
def test_a_check_uses_the_checkouts_bytecode(world):
    commit(world.project, {".gitignore": "__pycache__/\n"})
    compile_old(world.project)
    result = verify_change(world, {}, {}, f"{sys.executable} -Svc 'import calc' 2>&1 | grep 'matches .*calc.py'")
    assert result.check.status == "passed"
