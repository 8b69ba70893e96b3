""".venv/bin/python benchmarks/faults.py: how soon a lasting fault is reported, with the real CLIs."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor

from harness import Figure, fresh_world, go_offline, report

from support import real_clis
from support.model_stub import ModelStub

FAULTS = {"401": "authentication", "429": "rate_limit", "500": "unavailable", "no server": "unavailable"}


def seconds_to_report(world, agent, fault):
    """Return the seconds from a CLI's first retry to the job's failure, or 0 for a CLI that does not retry."""
    signs = []

    def note(progress):
        if progress.activity.startswith("retrying"):
            signs.append(time.monotonic())

    error = world.failure(f"[[status {fault}]]", agent, on_progress=note, timeout=90)
    assert error.error_type == FAULTS[fault], error
    return time.monotonic() - signs[0] if signs else 0


def measure(fault):
    """Return the figure for one fault, which is the time of the slowest CLI."""
    with fresh_world() as world, ModelStub() as stub, socket.socket() as deaf, ThreadPoolExecutor() as pool:
        deaf.bind(("127.0.0.1", 0))
        real_clis.connect(world, stub.url if fault.isdigit() else f"http://127.0.0.1:{deaf.getsockname()[1]}")
        world.configure("retry_patience = 20")
        world.start()
        times = list(pool.map(lambda agent: seconds_to_report(world, agent, fault), real_clis.AGENTS))
    each = ", ".join(f"{agent} {seconds:.1f}" for agent, seconds in zip(real_clis.AGENTS, times, strict=True))
    return Figure(f"Time to report a lasting {fault}", each, "", max(times), "at most", 30, unit="s")


if __name__ == "__main__":
    go_offline()
    report(list(map(measure, FAULTS)))
