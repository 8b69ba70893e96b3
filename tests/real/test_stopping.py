"""Cancelling a real CLI, or killing the daemon under it, leaves nothing."""

import json
import signal

import psutil
import pytest

from support.real_clis import AGENTS, shell
from support.waiting import until

pytestmark = pytest.mark.real_cli


def others(world):
    """Every process but the daemon and its reaper."""
    found = []
    for process in world.processes():
        try:
            if not any("parley_daemon" in word or word.endswith("parleyd") for word in process.cmdline()):
                found.append(process)
        except psutil.Error:
            continue
    return found


@pytest.mark.parametrize("way", ["cancel", "kill -9"])
def test_nothing_is_left_of_the_real_clis(world, stub, driver, way):
    prompts = {agent: f"{agent}-is-here [[delay 90]]" for agent in AGENTS} | {"codex": shell("codex", "sleep 91")}
    ids = [world.begin(prompt, agent) for agent, prompt in prompts.items()]
    until(lambda: all(stub.heard(f"{agent}-is-here") for agent in ("claude", "gemini", "qwen")), timeout=90)
    until(lambda: "running " in json.dumps([job.activity for job in world.client().jobs().jobs]))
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
