""".venv/bin/python benchmarks/streams.py [NAME...]: the stream of changes and idempotency keys. About six minutes."""

import asyncio
import contextlib
import itertools
import multiprocessing
import random
import selectors
import signal
import statistics
import subprocess
import sys
import time
import uuid
from collections import Counter
from datetime import datetime

from harness import Figure, fresh_world, go_offline, medians, report

from compat.releases import EARLIER, TODAY
from parley import AsyncClient, ParleyError
from support.world import write

SUBSCRIBERS = 50
SENDERS = 8
AGENT = '#!/bin/sh\nread -r token\necho "$token" >> "$HOME/runs"\necho done\n'
DEADLINE = 900


class Trial:
    """Senders start jobs and subscribers follow them. All hang up at random, and the daemon is killed under them."""

    def __init__(self, world, *, subscribers, jobs, kills):
        self.world = world
        self.hang_ups = 0
        self._chance = random.Random(1)
        self._tokens = [f"t{number}" for number in range(jobs)]
        self._kill_at = sorted(self._chance.sample(range(1, jobs), kills))
        self._job_ids = {}
        self._ends = [Counter() for _ in range(subscribers)]
        self._faults = []

    def run(self):
        """Return a sentence for each thing that went wrong."""
        write(self.world.bin / "quick", AGENT).chmod(0o755)
        self.world.configure("[agents.quick]")
        self.world.start()
        asyncio.run(asyncio.wait_for(self._run(), DEADLINE))
        once_each = Counter(self._job_ids.values())
        runs = Counter((self.world.user_home / "runs").read_text().split())
        self._faults += [f"{token} ran {count} times" for token, count in runs.items() if count > 1]
        self._faults += [
            f"a subscriber is off by {(e - once_each) + (once_each - e)}" for e in self._ends if e != once_each
        ]
        return self._faults

    async def _run(self):
        followers = [asyncio.create_task(self._follow(ends)) for ends in self._ends]
        unsent = iter(self._tokens)
        await asyncio.gather(self._kill_now_and_then(), *(self._send(unsent) for _ in range(SENDERS)))
        await self._send(self._tokens)  # every request once more
        async with self._client() as client:
            await client.ask("last", agent="echo", cwd=None)
        await asyncio.gather(*followers)

    def _client(self):
        return AsyncClient(home=self.world.home.path, env=self.world.env, autostart=False)

    async def _kill_now_and_then(self):
        for moment in self._kill_at:
            while len(self._job_ids) < moment:
                await asyncio.sleep(0.01)
            await asyncio.to_thread(lambda: (self.world.signal(signal.SIGKILL), self.world.start()))

    async def _send(self, tokens):
        async with self._client() as client:
            for token in tokens:
                while (job_id := await self._try_to_send(client, token)) is None:
                    await asyncio.sleep(0.02)
                if self._job_ids.setdefault(token, job_id) != job_id:
                    self._faults.append(f"{token} has two jobs")

    async def _try_to_send(self, client, token):
        """Return the id of the request's job once that has ended, or None if the reply was lost."""
        call = asyncio.create_task(client.ask(token, agent="quick", cwd=None, idempotency_key=token))
        if self._chance.random() < 0.1:
            await asyncio.sleep(self._chance.random() * 0.02)
            await client.close()
            self.hang_ups += 1
        try:
            return (await call).job_id
        except ParleyError as error:
            if error.error_type not in ("unavailable", "interrupted"):
                raise
            return error.data.get("job_id")

    async def _follow(self, ends):
        cursor = 0
        while True:
            with contextlib.suppress(ParleyError):  # the daemon is away
                async with self._client() as client:
                    async for change in await client.subscribe(after=cursor):
                        if change.cursor <= cursor:
                            self._faults.append(f"the cursor went from {cursor} to {change.cursor}")
                        cursor = change.cursor
                        if change.job.summary == "last":
                            return
                        ends.update([change.job.job_id] * change.job.ended)
                        if self._chance.random() < 0.001:
                            self.hang_ups += 1
                            break
            await asyncio.sleep(0.05)


def exactly_once():
    with fresh_world() as world:
        trial = Trial(world, subscribers=SUBSCRIBERS, jobs=5000, kills=10)
        faults = trial.run()
    print(*(fault[:300] for fault in faults[:20]), sep="\n", file=sys.stderr)
    measure = f"Ends missed or repeated, and jobs started twice: {SUBSCRIBERS} subscribers, 5,000 jobs, ten `kill -9`s"
    yield Figure(measure, f"{trial.hang_ups:,} hang-ups", "", len(faults), "at most", 0, unit="faults")


def subscribe(world):
    raw = world.raw().shake_hands("1.4.0")
    raw.result("jobs.subscribe")
    return raw


@contextlib.contextmanager
def other_subscribers(world, count):
    """Have another process read all that `count` subscribers are sent."""
    sockets = [subscribe(world).socket for _ in range(count)]

    def read():
        selector = selectors.DefaultSelector()
        for each in sockets:
            selector.register(each, selectors.EVENT_READ)
        while True:
            for key, _ in selector.select():
                key.fileobj.recv(1 << 20)

    reader = multiprocessing.get_context("fork").Process(target=read, daemon=True)
    reader.start()
    yield
    reader.kill()


def latency():
    """Time how long after its own time stamp an event has reached the last of the subscribers."""
    with fresh_world() as world, other_subscribers(world, SUBSCRIBERS - 1):
        raw = subscribe(world)
        delays = []
        for _ in range(40):
            raw.start("jobs.start", {"agent": "demo", "prompt": "!read a\n!wait 0.1\n!read b\n!wait 0.1\n!answer ok"})
            for message in iter(raw.receive, None):
                change = message.get("params", {})
                if event := change.get("event"):
                    delays.append(time.time() - datetime.fromisoformat(event["time"]).timestamp())
                elif change and change["job"]["ended_at"]:
                    break
    median = statistics.median(delays) * 1e3
    worst = f"{statistics.quantiles(delays, n=100)[-1] * 1e3:.1f} ms at the 99th percentile"
    yield Figure(f"From a change to one of {SUBSCRIBERS} subscribers", worst, "", median, "at most", 20, unit="ms")


def instant_command():
    """Compare the time that today's daemon adds to `cat`, with a key and subscribers, with what release 0.7.0 adds."""

    def asking(world):
        raw = world.raw().shake_hands("1.4.0")

        def ask():
            request = raw.start(
                "agents.run", {"agent": "echo", "prompt": "hi"}, metadata={"idempotency_key": uuid.uuid4().hex}
            )
            assert raw.reply_to(request)["result"]["text"] == "hi"

        return ask

    counts = (0, 1, SUBSCRIBERS)
    with contextlib.ExitStack() as stack:
        old, *new = (stack.enter_context(fresh_world()) for _ in range(len(counts) + 1))
        EARLIER["0.7.0"].start_daemon(old)
        for world, count in zip(new, counts, strict=True):
            TODAY.start_daemon(world)
            stack.enter_context(other_subscribers(world, count))
        contenders = [lambda: subprocess.run(["/bin/cat"], input=b"hi", capture_output=True), *map(asking, (old, *new))]
        # The pauses let a daemon tell its subscribers before the next one is timed.
        with_pauses = itertools.chain.from_iterable((each, lambda: time.sleep(0.015)) for each in contenders)
        bare, before, *after = medians(300, *with_pauses)[::2]
    for count, seconds in zip(counts, after, strict=True):
        times = f"{(seconds - bare) * 1e3:.2f} ms", f"0.7.0: {(before - bare) * 1e3:.2f} ms"
        measure = f"Time added to an instant command, with a key and {count} subscribers"
        yield Figure(measure, *times, (seconds - bare) / (before - bare), "at most", 1.1)


if __name__ == "__main__":
    go_offline()
    chosen = [
        each for each in (exactly_once, latency, instant_command) if each.__name__ in sys.argv[1:] or not sys.argv[1:]
    ]
    report([figure for benchmark in chosen for figure in benchmark()])
