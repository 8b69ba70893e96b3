""".venv/bin/python benchmarks/limits.py: each limit just below and far above, in 2 GB of memory. Linux only."""

import json
from functools import partial

import psutil

from harness import Figure, fresh_world, medians, report

from parley_protocol.limits import LIMITS


def line(method, params):
    return json.dumps({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}).encode()


def measure(world):
    def outcome(message):
        raw.send(message)
        reply = raw.receive()
        return (reply[-1] if isinstance(reply, list) else reply).get("error", {}).get("data", {}).get("limit")

    def answer(size):
        job = world.outcome(world.begin(f"!shell /usr/bin/yes | /usr/bin/head -c {size}"))
        return job.error and "answer_bytes"

    def queue(size):
        start = {"jsonrpc": "2.0", "id": 0, "method": "jobs.start", "params": ["fake", "!sleep 100"]}
        with fresh_world() as own:
            own.configure("max_jobs = 1")
            client = own.raw().shake_hands()
            for _ in range(size // 50):
                client.send([start] * 50)
                reply = client.receive()[-1]
        return reply.get("error", {}).get("data", {}).get("limit")

    raw, ping = world.raw().shake_hands(), line("ping", {})
    psutil.Process(world.pid).rlimit(psutil.RLIMIT_AS, (2 << 30, 2 << 30))
    trials = {
        "message_bytes": lambda size: outcome(ping[:-1] + b', "padding": "%b"}' % (b"x" * (size - 100))),
        "nesting_depth": lambda size: outcome(
            ping[:-1] + b', "padding": %b%b}' % (b"[" * (size - 1), b"]" * (size - 1))
        ),
        "batch_size": lambda size: outcome(b"[%b]" % b",".join([ping] * size)),
        "prompt_bytes": lambda size: outcome(line("agents.run", ["echo", "x" * size])),
        "answer_bytes": answer,
        "queued_jobs": queue,
    }
    for name, trial in trials.items():
        limit = getattr(LIMITS, name)
        far = limit * (3 if name == "prompt_bytes" else 10)  # any more would meet the limit on a message first
        assert (trial(limit), trial(far)) == (None, name), name
        tenth, whole, beyond = medians(3, *(partial(trial, size) for size in (limit // 10, limit, far)))
        ours = f"{whole * 1e3:,.1f} ms; {far // limit} times it is refused in {beyond * 1e3:,.1f} ms"
        yield Figure(f"At `{name}`", ours, f"a tenth: {tenth * 1e3:,.1f} ms", whole / tenth, "at most", 15)


if __name__ == "__main__":
    with fresh_world() as world:
        figures = list(measure(world))
    report(figures)
