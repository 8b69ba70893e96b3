"""A job with write access reports the files that it changed."""

import subprocess

import pytest

from support.waiting import pid_from
from support.world import write


@pytest.mark.parametrize("ending", ["completed", "failed", "cancelled"])
def test_a_job_with_write_access_reports_what_its_commands_changed(world, ending):
    world.env["PATH"] += ":/usr/bin:/bin"
    subprocess.run(["git", "init", "-q", world.project], check=True)
    for name in ("edited", "removed", "untouched", "build/old"):
        write(world.project / name, "before")
    write(world.project / ".gitignore", "build/\ncache/\n")
    edits = "echo after > edited; rm removed; mkdir sub cache; touch sub/new build/new cache/new"
    last = {"completed": "!say ok", "failed": "!exit 1", "cancelled": "!sleep 600"}[ending]
    job_id = world.begin(f"!shell {edits}\n!pid {world.root}/pid\n{last}", access="write")
    pid_from(world.root / "pid")
    if ending == "cancelled":
        world.client().cancel(job_id)
    job = world.outcome(job_id)
    assert job.status == ending
    assert job.changed_files == ["edited", "removed", "sub/new"]


def test_the_command_names_the_changed_files_also_after_a_failure(world):
    assert "Changed: a" in world.parley("ask", "-a", "fake", "--write", "!shell : > a\n!say ok").stderr
    assert "Changed: b" in world.parley("ask", "-a", "fake", "--write", "!shell : > b\n!exit 1", code=1).stderr


def test_two_writers_in_one_checkout_are_both_warned(world):
    write(world.project / ".git/HEAD", "")
    (world.project / "sub").mkdir()
    first = world.begin(f"!wait {world.root}/go\n!say ok", access="write")
    assert world.ask("!say ok").warnings == []
    assert world.ask("!say ok", access="write", cwd=world.bin).warnings == []
    second = world.ask("!say ok", access="write", cwd=world.project / "sub")
    (world.root / "go").touch()
    assert [first in warning for warning in second.warnings] == [True]
    assert [second.job_id in warning for warning in world.outcome(first).warnings] == [True]
