"""Cancelling a real CLI, or killing the daemon under it, leaves nothing."""

import signal

import pytest

from support.real_clis import AGENTS, shell
from support.waiting import until

pytestmark = pytest.mark.real_cli


def others(world):
    """Return the command line of each of the world's processes but the daemon and its reaper."""
    return [
        words
        for words in world.command_lines().values()
        if not any("parley_daemon" in word or word.endswith("parleyd") for word in words)
    ]


def begin_and_hold(world, stub, agent):
    """Start a job that cannot end by itself, and return its id once the CLI is at work."""
    if agent == "codex":
        # Codex goes back to the model while a long command still runs, so its reply must be held too.
        job_id = world.begin(shell("codex", "sleep 600") + "[[hold]]", agent, timeout=600)
        until(lambda: ["sleep", "600"] in others(world))
    else:
        job_id = world.begin(f"{agent}-is-here [[hold]]", agent, timeout=600)
        until(lambda: stub.heard(f"{agent}-is-here"))
    return job_id


@pytest.mark.parametrize("way", ["cancel", "kill -9"])
def test_nothing_is_left_of_the_real_clis(world, stub, driver, way):
    ids = [begin_and_hold(world, stub, agent) for agent in AGENTS]
    if way == "cancel":
        assert [world.client().cancel(job_id).status for job_id in ids] == ["cancelled"] * 4
        if driver == "acp":  # what stays is the two warm processes, idle, until the daemon goes
            assert [each["jobs"] for each in world.raw().result("daemon.status")["warm"]["processes"]] == [0, 0]
            assert world.files_with("-is-here") == []
            world.signal()
        assert others(world) == []
    else:
        world.signal(signal.SIGKILL)
        until(lambda: not world.processes())
        assert [world.outcome(job_id).status for job_id in ids] == ["interrupted"] * 4
    assert world.job_files() == []
