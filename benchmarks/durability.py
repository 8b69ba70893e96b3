""".venv/bin/python benchmarks/durability.py: crashes, memory and a large store. Takes about three minutes."""

import asyncio
import contextlib
import sys
import threading
from functools import partial

from harness import Figure, fresh_world, go_offline, medians, report, resident

from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.store import JobStore
from parley_daemon.storage.database import Database
from storm import Storm


def crashes():
    with fresh_world() as world:
        outcome = Storm(world, clients=50, jobs=5000, kills=10).run()
    print(*outcome.faults[:20], sep="\n", file=sys.stderr)
    ours = ", ".join(f"{count:,} {status}" for status, count in outcome.statuses.most_common())
    measure = f"Lost or repeated jobs, stray processes and files after {outcome.kills} `kill -9`s"
    yield Figure(measure, ours, "", len(outcome.faults), "at most", 0, unit="faults")


def memory():
    with fresh_world() as world:
        outcome = Storm(world, clients=50, jobs=5000, kills=0).run()
    assert not outcome.faults, outcome.faults
    early = outcome.memory["early"]
    late = outcome.memory["late"]
    yield Figure(
        "Memory after 5,000 jobs", f"{late:.1f} MB", f"{early:.1f} MB after 500", late / early, "at most", 1.15
    )
    yield Figure("Memory after 5,000 jobs", f"{late:.1f} MB", "", late, "at most", 70, unit="MB")


def large_answer():
    with fresh_world() as world:
        world.ask("!say warm")
        pid = world.pid
        client = world.client()
        done = threading.Event()
        samples = [resident(pid, tree=False)]

        def sample():
            while not done.wait(0.005):
                samples.append(resident(pid, tree=False))

        threading.Thread(target=sample, daemon=True).start()
        job_id = world.begin("!repeat 20000000 0123456789")
        offset = 0
        received = 0
        while offset is not None:
            page = client.job(job_id, wait=120, offset=offset)
            offset = page.next_offset
            received = received + len(page.text)
        done.set()
    assert page.status == "completed"
    assert received == 200_000_000
    rise = max(samples) - samples[0]
    measure = "Memory added by a 200 MB answer, stored and fetched"
    yield Figure(
        measure, f"{max(samples):.1f} MB at the peak", f"{samples[0]:.1f} MB before", rise, "at most", 30, unit="MB"
    )


async def fill(world, count):
    """Store `count` ended jobs, and return their ids.

    They are written with the daemon's own store, since running 100,000 jobs would take a quarter of an hour.
    """
    ids = []
    with contextlib.closing(Database(world.home.database)) as database:
        store = JobStore(database, world.home.unsaved)
        for n in range(count):
            record = JobRecord.new("agent", "echo", world.project if n % 10 == 0 else world.root / str(n % 50))
            record.status = "completed"
            record.summary = "a question " * 18
            record.length = 1000
            draft = store.open(record, f"topic{n} " + "a question " * 50)
            draft.chunks[0] = "an answer " * 100
            await store.save(draft)
            ids.append(record.job_id)
    return ids


def large_store():
    with fresh_world() as small, fresh_world() as large:
        ids = {small: asyncio.run(fill(small, 1000)), large: asyncio.run(fill(large, 100_000))}
        raws = {world: world.raw().shake_hands() for world in ids}
        picks = {world: iter(ids[world][:: len(ids[world]) // 1000]) for world in ids}
        requests = {
            "`jobs.list`": lambda world: raws[world].result("jobs.list"),
            "`jobs.list` of one folder": lambda world: raws[world].result("jobs.list", {"cwd": str(world.project)}),
            "`jobs.get`": lambda world: raws[world].result("jobs.get", {"job_id": next(picks[world])}),
        }
        for name, request in requests.items():
            few, many = medians(1000, lambda r=request: r(small), lambda r=request: r(large))
            times = f"{many * 1e3:.2f} ms", f"{few * 1e3:.2f} ms at 1,000"
            yield Figure(f"{name} at 100,000 stored jobs", *times, many / few, "at most", 2)
        for name, words in {"a rare word": "topic77777", "words in every job": "question answer"}.items():
            search = partial(raws[large].result, "jobs.list", {"search": words})
            assert search()["jobs"]
            [seconds] = medians(21, search)
            measure = f"Searching 100,000 jobs for {name}"
            yield Figure(measure, f"{seconds * 1e3:.1f} ms", "", seconds * 1e3, "at most", 100, unit="ms")


if __name__ == "__main__":
    go_offline()
    report([figure for benchmark in (crashes, memory, large_answer, large_store) for figure in benchmark()])
