"""The pool alone, with real processes of the fake ACP agent."""

import asyncio
import contextlib
import sys

import pytest

from parley_common.config import Config
from parley_daemon.agents.clis.custom import CustomAcp
from parley_daemon.agents.runners.acp.pool import Pool
from parley_daemon.agents.turn import Turn
from parley_protocol.agents import AgentConfig
from support.waiting import alive
from support.world import ROOT

FAKE = AgentConfig(command=sys.executable, extra_args=["-IS", str(ROOT / "tests/support/fake_acp.py")])


@pytest.fixture
def run(tmp_path):
    """Runs a scenario, which is given the pool and a way to lease a process for a turn."""
    agent = CustomAcp("fake", FAKE, tmp_path)

    async def with_pool(scenario, config):
        pool = Pool(tmp_path, lambda: config)

        @contextlib.asynccontextmanager
        async def lease(**env):
            request = pool.request_for(agent, agent.acp, Turn(prompt="", cwd=tmp_path, env=env))
            async with pool.lease(request, None) as process:
                assert await process.ready()
                yield process

        try:
            await scenario(pool, lease)
        finally:
            await pool.close()

    yield lambda scenario, **config: asyncio.run(with_pool(scenario, Config(**config)))
    assert list(tmp_path.iterdir()) == []


def test_turns_share_a_process_only_if_they_would_start_the_same(run):
    async def scenario(_pool, lease):
        async with lease(KEY="a", TMUX_PANE="1") as first, lease(KEY="a", TMUX_PANE="2") as second:
            assert first is second
            async with lease(KEY="b") as other:
                assert other is not first

    run(scenario)


def test_a_retired_process_takes_no_new_turn_and_ends_with_its_last(run):
    async def scenario(pool, lease):
        async with lease() as old:
            pool.retire(old, "for the test")
            async with lease() as new:
                assert new is not old
            assert alive(old.pid)
        assert not alive(old.pid)
        assert alive(new.pid)

    run(scenario)


def test_the_process_that_has_been_idle_longest_makes_room(run):
    async def scenario(pool, lease):
        pids = {}
        for key in ("a", "b", "a", "c"):
            async with lease(KEY=key) as process:
                pids[key] = process.pid
        assert [process.pid for process in pool.status().processes] == [pids["a"], pids["c"]]

    run(scenario, max_warm=2)
