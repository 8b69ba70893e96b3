""".venv/bin/python benchmarks/limits.py: each limit just below and far above, in 2 GB of memory. Linux only."""

import contextlib
import json
import socket
import threading
import time

import psutil

from harness import Figure, fresh_world, report, timed_medians

from parley_protocol.limits import LIMITS


def line(method, params):
    return json.dumps({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}).encode()


PING = line("ping", {})
MESSAGES = {
    "message_bytes": lambda size: PING[:-1] + b', "padding": "%b"}' % (b"x" * (size - 100)),
    "nesting_depth": lambda size: PING[:-1] + b', "padding": %b%b}' % (b"[" * (size - 1), b"]" * (size - 1)),
    "batch_size": lambda size: b"[%b]" % b",".join([PING] * size),
    "prompt_bytes": lambda size: line("agents.run", ["echo", "x" * size]),
}


def limit_named_in(reply):
    return (reply[-1] if isinstance(reply, list) else reply).get("error", {}).get("data", {}).get("limit")


def send(world, message):
    """Send a message, and return the seconds until its reply and the limit that refused it, if any.

    A refusal may come before the message has been sent whole.
    """

    def write():
        with contextlib.suppress(OSError):
            raw.socket.sendall(message)

    with contextlib.closing(world.raw().shake_hands()) as raw:
        writer = threading.Thread(target=write)
        started = time.perf_counter()
        writer.start()
        reply = raw.reader.readline()
        seconds = time.perf_counter() - started
        raw.socket.shutdown(socket.SHUT_RDWR)
        writer.join()
    return seconds, limit_named_in(json.loads(reply))


def answer(world, size):
    """Have an agent print `size` bytes, and return the seconds taken and the limit that was hit, if any."""
    started = time.perf_counter()
    job = world.outcome(world.begin(f"!shell /usr/bin/yes | /usr/bin/head -c {size}"))
    return time.perf_counter() - started, job.error and "answer_bytes"


def queue(_shared_world, size):
    """Queue `size` jobs in a daemon of their own, and return the seconds taken and the limit that was hit, if any."""
    start = {"jsonrpc": "2.0", "id": 0, "method": "jobs.start", "params": ["fake", "!sleep 100"]}
    with fresh_world() as world:
        world.configure("max_jobs = 1")
        client = capped(world).raw().shake_hands()
        started = time.perf_counter()
        for _ in range(size // 50):
            client.send([start] * 50)
            if refused := limit_named_in(client.receive()):
                break
        return time.perf_counter() - started, refused


WORK = {"answer_bytes": answer, "queued_jobs": queue}


def capped(world):
    """Start the world's daemon with at most 2 GB of address space, and return the world."""
    psutil.Process(world.start().pid).rlimit(psutil.RLIMIT_AS, (2 << 30, 2 << 30))
    return world


def measure(world, name, rounds):
    """Return the figure for one limit: the time at the limit over the time at a tenth of it."""

    def trial(size, expected):
        message = MESSAGES[name](size) + b"\n" if name in MESSAGES else None

        def run():
            seconds, refused = send(world, message) if message else WORK[name](world, size)
            assert refused == expected, (name, size, refused)
            return seconds

        return run

    limit = getattr(LIMITS, name)
    times = 3 if name == "prompt_bytes" else 10  # any more would meet the limit on a message first
    tenth, whole, beyond = timed_medians(
        rounds, trial(limit // 10, None), trial(limit, None), trial(limit * times, name)
    )
    ours = f"{whole * 1e3:,.1f} ms; {times} times it is refused in {beyond * 1e3:,.1f} ms"
    return Figure(f"At `{name}`", ours, f"a tenth: {tenth * 1e3:,.1f} ms", whole / tenth, "at most", 12)


if __name__ == "__main__":
    with fresh_world() as world:
        figures = [measure(capped(world), name, 15) for name in MESSAGES]
        figures += [measure(world, name, 3) for name in WORK]
    report(figures)
