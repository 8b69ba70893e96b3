"""With PARLEY_HOME or the checkout on a really full disk, Parley says so, and works again once there is room."""

import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from parley import ParleyError
from parley_protocol.limits import MIB
from support.repository import commit, files_of
from support.small_disks import small_project_disk
from support.waiting import until
from support.world import SCRIPTS, write

pytestmark = pytest.mark.sandbox

DISK_BYTES = 8 * MIB
# Whichever write meets the full disk first reports it: one of git's or the daemon's, or one to the database.
DISK_IS_FULL = re.compile(
    r"storage: The disk that holds PARLEY_HOME is full \(.+\)\. Free some space, then ask again\."
    r"( `parley jobs resume job_\w+` goes on with it\.)?"
    r"|storage: Could not use .*parley\.db: database or disk is full\. Free some space on that disk, .*"
)


@pytest.fixture
def small_home(world, shell_agents):
    """Start the daemon with a tmpfs as its PARLEY_HOME, in a mount namespace of its own. Return a path into that."""
    script = (
        f'config=$(cat "$0/config.toml") && {shutil.which("mount")} -t tmpfs -o size={DISK_BYTES},mode=700 small "$0"'
        ' && printf %s "$config" > "$0/config.toml" && "$1" --on-demand && echo started && read -r _'
    )
    as_root = ["--map-root-user"] if os.getuid() else []
    namespace = [shutil.which("unshare"), *as_root, "--mount", "--propagation", "private"]
    command = [*namespace, "/bin/sh", "-c", script, world.home.path, SCRIPTS / "parleyd"]
    with subprocess.Popen(command, env=world.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        assert shell.stdout.readline() == "started\n"
        home = Path(f"/proc/{shell.pid}/root{world.home.path}")
        world.home.socket.symlink_to(home / world.home.socket.name)
        until(world.is_up)
        yield home
        world.signal()


def error_of(delegate, **options):
    """Return the error of a delegation, or else that of its candidate, as "type: message suggestion"."""
    try:
        candidate = delegate("$ echo right > value", **options).candidates[0]
    except ParleyError as error:
        return f"{error.error_type}: {error.message} {error.suggestion}"
    return f"{candidate.error_type}: {candidate.error} {candidate.suggestion}"


def test_with_no_room_at_all_it_is_refused_and_works_again_afterwards(project, delegate, small_home):
    assert delegate("$ echo right > value", check="sh test.sh").best
    with pytest.raises(OSError, match="No space left"):
        (small_home / "filler").write_bytes(bytes(DISK_BYTES))
    assert DISK_IS_FULL.fullmatch(error_of(delegate, check="sh test.sh"))
    (small_home / "filler").unlink()
    assert delegate("$ echo right > value", check="sh test.sh").best


@pytest.mark.parametrize("large_file", ["untracked", "committed", "ignored"])
def test_a_file_that_does_not_fit_in_the_snapshot_or_the_copy(project, delegate, small_home, large_file):
    write(project / "large.so", "x" * DISK_BYTES)
    if large_file != "untracked":
        commit(project, {".gitignore": "*.so" if large_file == "ignored" else ""})
    assert DISK_IS_FULL.fullmatch(error_of(delegate))
    assert list((small_home / "workspaces").iterdir()) == []


def test_a_check_that_runs_out_of_room_has_not_failed(project, delegate, small_home):
    check = f"! grep right value || printf %{DISK_BYTES}s x > output"
    assert DISK_IS_FULL.fullmatch(error_of(delegate, check=check))


def test_however_little_room_the_checkout_has_a_patch_is_applied_and_undone_wholly_or_not_at_all(
    world, project, delegate
):
    page = 4096
    commit(project, {"a": "".join(f"{number}\n" for number in range(3000)), "b": "b" * 3 * page})
    write(project / "a", "my uncommitted line\n" + (project / "a").read_text())
    with small_project_disk(world, MIB) as disk:
        job_id = delegate("$ echo theirs >> a; rm b; mkdir new; cat a a a > new/file").job_id
        client = world.client()
        states = []
        for action in (client.apply, client.undo):
            states.append(files_of(disk.path))
            for pages in itertools.count():
                disk.fill(leaving=pages * page)
                try:
                    action(job_id)
                    break
                except ParleyError as error:
                    said = error.message
                assert said.endswith("could not be written (No space left on device), so nothing was changed.")
                assert files_of(disk.path) == states[-1]
            assert pages > 3
        assert states[1].keys() - states[0].keys() == {"new", "new/file"}
        assert files_of(disk.path) == states[0]
