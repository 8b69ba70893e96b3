import asyncio
import time

from parley_common.config import Config
from parley_daemon.jobs.running.scheduler import Scheduler
from parley_protocol.agents import AgentConfig


class Jobs:
    """Named jobs that hold their slot until they are released."""

    def __init__(self, config):
        self.scheduler = Scheduler(lambda: config)
        self.started = {}
        self.tasks = {}

    async def add(self, name, client="a", agent="x", depth=0, interval=None):
        async def hold():
            async with self.scheduler.slot(client, agent, depth, interval):
                self.started[name] = time.monotonic()
                await asyncio.Event().wait()

        self.tasks[name] = asyncio.create_task(hold())
        await asyncio.sleep(0)

    async def release(self, name):
        self.tasks[name].cancel()
        await asyncio.wait([self.tasks[name]])
        await asyncio.sleep(0)


def test_a_free_slot_goes_to_the_client_with_the_fewest_jobs():
    async def scenario():
        jobs = Jobs(Config(max_jobs=2))
        for name in ("a1", "a2", "a3", "b1"):
            await jobs.add(name, client=name[0])
        await jobs.release("a1")
        return list(jobs.started)

    assert asyncio.run(scenario()) == ["a1", "a2", "b1"]


def test_a_job_that_waits_for_its_agent_holds_up_no_other():
    async def scenario():
        jobs = Jobs(Config(agents={"x": AgentConfig(max_jobs=1)}))
        for name in ("x1", "x2", "y1"):
            await jobs.add(name, agent=name[0])
        return list(jobs.started)

    assert asyncio.run(scenario()) == ["x1", "y1"]


def test_an_agents_own_job_does_not_wait_for_that_agents_slot():
    async def scenario():
        jobs = Jobs(Config(max_jobs=1))
        await jobs.add("outer")
        await jobs.add("inner", depth=1)
        return list(jobs.started)

    assert asyncio.run(scenario()) == ["outer", "inner"]


def test_a_job_that_leaves_the_queue_takes_no_slot():
    async def scenario():
        jobs = Jobs(Config(max_jobs=1))
        for name in ("first", "leaves", "last"):
            await jobs.add(name)
        await jobs.release("leaves")
        await jobs.release("first")
        assert jobs.scheduler.taken == 1
        return list(jobs.started)

    assert asyncio.run(scenario()) == ["first", "last"]


def test_a_start_interval_delays_only_the_job_that_has_it():
    async def scenario():
        jobs = Jobs(Config())
        await jobs.add("first", interval=0)
        await jobs.add("patient", interval=3600)
        await jobs.add("soon", interval=0.05)
        await jobs.add("unpaced")
        while "soon" not in jobs.started:
            await asyncio.sleep(0.01)
        return jobs.started

    started = asyncio.run(scenario())
    assert started.keys() == {"first", "unpaced", "soon"}
    assert started["soon"] - started["first"] > 0.04
