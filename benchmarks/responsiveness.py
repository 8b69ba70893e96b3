""".venv/bin/python benchmarks/responsiveness.py: what one client's heavy work costs the others. About a minute."""

import contextlib
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import MB, Figure, fresh_world, go_offline, report, resident

from registry import make_project
from support.waiting import until
from support.world import write

LINES = 400
TALKER = f"#!/bin/sh\nfor n in $(/usr/bin/seq {LINES}); do echo $n; /bin/sleep 0.02; done"
LITTERER = "import os; [open(f'{os.environ[\"TMPDIR\"]}/{n}', 'w').close() for n in range(40_000)]"


def many_files(world):
    script = write(world.root / "litter.py", LITTERER)
    assert world.ask(f"!shell {sys.executable} {script}\n!say done").text == "done"


def eight_detections(world):
    text = "The build is green, and the cache was warmed before the run. " * 8200
    client = world.client()
    with ThreadPoolExecutor(8) as threads:
        assert len(list(threads.map(lambda _: client.call("gemini.detect", {"text": text}), range(8)))) == 8


def locked_database(world):
    with contextlib.closing(sqlite3.connect(world.home.database, isolation_level=None)) as outsider:
        outsider.execute("BEGIN IMMEDIATE")
        time.sleep(7)


def large_registry(world):
    params = {"server_name": "big", "tools": f"{world.root}/big/tools.py", "scan_dir": f"{world.root}/big/src"}
    assert world.raw().shake_hands(capabilities=["registry"]).result("registry.check", params)["ok"]


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def worst_times(world, load):
    """Return the seconds of the slowest ping and the slowest cancel while `load` runs.

    A job is cancelled every half second.
    """
    pinger = world.raw().shake_hands()
    canceller = world.client()
    sleepers = [world.begin("wait", "sleeper") for _ in range(24)]
    until(lambda: all(canceller.job(job_id).status == "running" for job_id in sleepers))
    done = threading.Event()
    cancels = []

    def cancel_some():
        while sleepers and not done.wait(0.5):
            cancels.append(timed(lambda: canceller.cancel(sleepers.pop())))

    def run_load():
        try:
            load(world)
        finally:
            done.set()

    with ThreadPoolExecutor(2) as threads:
        work = [threads.submit(run_load), threads.submit(cancel_some)]
        pings = []
        while not done.wait(0.002):
            pings.append(timed(lambda: pinger.result("ping")))
        for each in work:
            each.result()
    return max(pings), max(cancels)


def measure(name, load):
    """Yield the figures for one load: the worst ping, the worst cancel, and the lines that a running job lost."""
    with fresh_world() as world:
        write(world.bin / "talker", TALKER).chmod(0o755)
        world.configure(
            'max_jobs = 32\n[agents.talker]\n[agents.sleeper]\ncommand = "/bin/sleep"\nextra_args = ["200"]'
        )
        if load is large_registry:
            make_project(world.root / "big", 1900)
        quiet_ping, quiet_cancel = worst_times(world, lambda _: time.sleep(2))
        for job in world.client().jobs(limit=100).jobs:
            world.client().cancel(job.job_id)
        talking = world.begin("talk", "talker")
        ping, cancel = worst_times(world, load)
        world.outcome(talking)
        size = resident(world.pid, tree=False)
        helpers = [process for process in world.processes() if "worker_main" in " ".join(process.cmdline())]
        size += sum(resident(process.pid) for process in helpers)
        world.signal()
        lost = LINES - len(world.outcome(talking).text.split())
        source = sum(path.stat().st_size for path in world.root.glob("big/**/*.py")) / MB
    yield Figure(
        f"{name}: worst ping",
        f"{ping * 1e3:.0f} ms",
        f"idle: {quiet_ping * 1e3:.0f} ms",
        ping * 1e3,
        "at most",
        50,
        unit="ms",
    )
    yield Figure(
        f"{name}: worst cancel", f"{cancel:.2f} s", f"idle: {quiet_cancel:.2f} s", cancel, "at most", 0.5, unit="s"
    )
    yield Figure(f"{name}: lines that a running job lost", f"{lost} of {LINES}", "", lost, "at most", 0, unit="faults")
    if load is large_registry:
        yield Figure(
            f"{name}: memory afterwards", f"{size:.0f} MB", f"{source:.1f} MB of source", size, "at most", 70, unit="MB"
        )


LOADS = {
    "A job leaves 40,000 files": many_files,
    "Eight `gemini.detect` of 0.5 MB": eight_detections,
    "The database is locked for 7 s": locked_database,
    "A large `registry.check`": large_registry,
}

if __name__ == "__main__":
    go_offline()
    report([figure for name, load in LOADS.items() for figure in measure(name, load)])
