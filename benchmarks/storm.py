"""Many clients start jobs, cancel them and hang up at random, while the daemon is killed under them."""

import asyncio
import contextlib
import random
import signal
from collections import Counter
from dataclasses import dataclass, field

from harness import resident

from parley import AsyncClient, ParleyError
from support.waiting import until
from support.world import write

# The prompt is "TOKEN SECONDS KIND". A shell is cheap enough to start thousands of times.
AGENT = """#!/bin/sh
read -r token seconds kind
echo "$token" >> "$HOME/runs"
printf %s "$token"
[ "$kind" = helper ] && { set -m; /bin/sleep 300 & } 2>/dev/null
[ "$seconds" = 0 ] || /bin/sleep "$seconds"
[ "$kind" = failing ] && exit 1
printf ' done'
"""
DEADLINE = 600


@dataclass
class Outcome:
    """What a storm left: how its jobs ended, what went wrong, the daemon's memory, and how often it was killed."""

    statuses: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)
    memory: dict = field(default_factory=dict)
    kills: int = 0


class Storm:
    """Many clients that run, cancel and abandon jobs at random, while the daemon is killed `kills` times."""

    def __init__(self, world, *, clients, jobs, kills, seed=1):
        self.world = world
        self.clients = clients
        self.jobs = jobs
        self.kills = kills
        self.seed = seed
        self.tokens = iter(range(10 * jobs))
        self.accepted = {}
        self.outcome = Outcome()

    def run(self):
        write(self.world.bin / "quick", AGENT).chmod(0o755)
        self.world.configure("[agents.quick]")
        self.world.start()
        asyncio.run(asyncio.wait_for(self._rage(), DEADLINE))
        self._audit()
        return self.outcome

    async def _rage(self):
        await asyncio.gather(self._supervise(), *(self._client(number) for number in range(self.clients)))

    async def _supervise(self):
        moments = sorted(random.Random(self.seed).sample(range(1, self.jobs), self.kills))
        while len(self.accepted) < self.jobs or moments:
            if moments and len(self.accepted) >= moments[0]:
                moments.pop(0)
                await asyncio.to_thread(lambda: (self.world.signal(signal.SIGKILL), self.world.start()))
                self.outcome.kills += 1
            if len(self.accepted) >= self.jobs // 10 and not self.outcome.memory:
                self.outcome.memory["early"] = resident(self.world.pid, tree=False)
            await asyncio.sleep(0.01)

    async def _client(self, number):
        chance = random.Random(self.seed * 1000 + number)
        async with AsyncClient(home=self.world.home.path, env=self.world.env, autostart=False) as client:
            while len(self.accepted) < self.jobs:
                try:
                    await self._one_job(client, chance)
                except ParleyError as error:
                    if error.error_type in ("unavailable", "interrupted"):
                        await asyncio.sleep(0.1)
                    elif error.error_type != "execution":
                        self.outcome.faults.append(f"a request failed: {error.error_type}: {error}")

    async def _one_job(self, client, chance):
        token = f"t{next(self.tokens)}"
        prompt = f"{token} {chance.choice([0, 0, 0.02, 0.2])} {chance.choice(['plain'] * 3 + ['helper', 'failing'])}\n"
        manner = chance.choice(["ask", "ask", "poll", "cancel", "withdraw", "hang up"])
        if manner in ("poll", "cancel"):
            job = await client.start(prompt, agent="quick", cwd=None)
            self.accepted[job.job_id] = token
            await asyncio.sleep(chance.random() * 0.3)
            await (client.job(job.job_id, wait=60) if manner == "poll" else client.cancel(job.job_id))
            return
        call = asyncio.create_task(
            client.ask(prompt, agent="quick", cwd=None, on_progress=lambda p: self.accepted.update({p.job_id: token}))
        )
        if manner != "ask":
            await asyncio.wait([call], timeout=chance.random() * 0.6)
            call.cancel() if manner == "withdraw" else await client.close()
        with contextlib.suppress(asyncio.CancelledError):
            await call

    def _audit(self):
        world = self.world
        faults = self.outcome.faults
        client = self.world.client()
        until(lambda: client.call("daemon.status")["active_jobs"] == 0, timeout=120)
        self.outcome.memory["late"] = resident(world.pid, tree=False)
        for job_id, token in self.accepted.items():
            job = client.job(job_id)
            self.outcome.statuses[job.status] += 1
            whole = f"{token} done"
            if not (job.text == whole if job.status == "completed" else job.error and whole.startswith(job.text)):
                faults.append(f"{job_id} is {job.status} with {job.text!r}")
        runs = Counter((world.user_home / "runs").read_text().split())
        faults += [f"{token} ran {count} times" for token, count in runs.items() if count > 1]
        with contextlib.suppress(AssertionError):
            until(lambda: len(world.processes()) == 2, timeout=5)  # the daemon and its reaper
        faults += [f"a process is left: {process.cmdline()}" for process in world.processes() if not _is_ours(process)]
        faults += [f"a file is left: {path}" for path in world.job_files()]


def _is_ours(process):
    return "--on-demand" in process.cmdline() or "parley_daemon.system.reaper" in " ".join(process.cmdline())
