"""Asking the CLIs for their versions."""

import asyncio
import os

from parley_daemon.agents.versions import Versions
from support.world import write


def test_versions_are_probed_again_only_when_the_executable_changes(world):
    client = world.client()
    probes = world.user_home / "version-probes"
    for _ in range(2):
        agents = {agent.name: agent for agent in client.agents().agents}
    assert agents["fake"].installed is True
    assert agents["fake"].version == "1.2.3"
    assert agents["fake"].read_only_enforced is False
    assert agents["qwen"].installed is False
    assert agents["qwen"].version is None
    assert agents["qwen"].read_only_enforced is True
    assert len(probes.read_text().split()) == 1
    os.utime(world.bin / "fake", (1, 1))
    client.agents()
    assert len(probes.read_text().split()) == 2


def test_versions_are_probed_side_by_side(world):
    for name, other in (("claude", "codex"), ("codex", "claude")):  # neither can finish before the other starts
        script = f'#!/bin/sh\n: > "$HOME/{name}"\nuntil [ -e "$HOME/{other}" ]; do :; done\necho 4.5'
        write(world.bin / name, script).chmod(0o755)
    assert [a.version for a in world.client().agents().agents if a.name in ("claude", "codex")] == ["4.5", "4.5"]


def test_a_probe_that_has_timed_out_is_made_again(tmp_path):
    script = f"#!/bin/sh\n[ -e {tmp_path}/calm ] || exec /bin/sleep 600\necho 4.5"
    program = write(tmp_path / "busy", script)
    program.chmod(0o755)

    async def ask_until_it_answers():
        versions = Versions(tmp_path, seconds=0.5)
        assert await versions.of(str(program), {}) is None
        (tmp_path / "calm").touch()
        return [await versions.of(str(program), {}) for _ in range(20)]

    assert asyncio.run(ask_until_it_answers())[-1] == "4.5"
