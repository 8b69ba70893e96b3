"""Searching, naming, deleting and watching jobs."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import termios

import pytest

from support.waiting import until
from support.world import write


@contextlib.contextmanager
def in_terminal(world, columns, *arguments):
    """Yields a function that gives all that has been shown so far."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    os.set_blocking(ours, False)
    world.env["TERM"] = "xterm"
    world.popen("parley", *arguments, stdin=theirs, stdout=theirs)
    os.close(theirs)
    shown = bytearray()

    def screen():
        with contextlib.suppress(OSError):
            shown.extend(os.read(ours, 100_000))
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", shown.decode(errors="replace"))

    yield screen
    os.close(ours)


def test_search_finds_words_of_prompts_and_answers_and_takes_any_text(world):
    def found(words):
        return [job.job_id for job in world.client().jobs(search=words).jobs]

    first = world.ask("about the lock_file\n!hex 666c\n!sleep 0.2\n!hex 6f636b").job_id
    second = world.ask("잠금은 the lock", "echo").job_id
    assert found("LOCK") == [second, first]
    assert found("flock") == found("lock_file") == [first]
    assert found("잠금") == [second]
    assert found('" OR lock NEAR(') == []
    assert first in world.parley("jobs", "--search", "flock").stdout


def test_a_job_is_named_by_its_start_or_last_and_is_deleted_with_its_members(world):
    kept = world.ask("kept", "echo").job_id
    panel = world.client().ask_panel("the-secret", agents=["echo"], cwd=world.project).job_id
    assert world.parley("jobs", "show", kept[4:10]).stdout == "kept\n"
    assert world.client().job("last").job_id == panel
    assert len(world.parley("jobs", "delete", "last").stdout.splitlines()) == 2
    assert [job.job_id for job in world.client().jobs().jobs] == [kept]
    assert world.client().jobs(search="secret").jobs == []
    running = world.begin("!sleep 600")
    assert "still" in world.parley("jobs", "delete", running[:10], code=1).stderr
    assert world.client().cancel("last").status == "cancelled"


def test_last_is_never_a_job_of_another_project(world):
    ours = world.ask("ours", "echo").job_id
    elsewhere = write(world.root / "other/a", "").parent
    theirs = world.client().start("!sleep 600", agent="fake", cwd=elsewhere).job_id
    assert world.parley("jobs", "show", "last").stdout == "ours\n"
    world.bridge().tool("cancel_task", task_id="last")
    assert not world.client().job(theirs).ended
    assert ours in world.parley("jobs", "delete", "last").stdout
    assert "there is no job" in world.parley("jobs", "delete", "last", code=1).stderr


def test_the_table_tells_a_panel_and_two_models_of_one_agent_apart(world):
    world.client().ask_panel("hi", agents=["echo:small", "echo:large"])
    with in_terminal(world, 80, "jobs") as screen:
        until(lambda: screen().count("\n") == 4)
        assert [re.split(" {2,}", row)[1] for row in screen().splitlines()[1:]] == ["· large", "· small", "panel"]


@pytest.mark.parametrize("columns", [80, 120])
def test_the_tables_keep_the_prompt_and_the_time_on_one_line(world, columns):
    job_id = world.begin("Why is it slow? " * 10 + "\n!say so far\n!sleep 600")
    with in_terminal(world, columns, "jobs", "watch") as screen:
        until(lambda: re.search(rf"{job_id[:12]} +fake +\d+ s +Why is it slow.*answering", screen()))
    with in_terminal(world, columns, "jobs") as screen:
        until(lambda: screen().count("\n") == 2)
        row = screen().splitlines()[1]
    assert len(row) <= columns
    assert re.match(rf"{job_id[:12]} +fake +running .* s +Why is it slow\? Why is it slow", row)
