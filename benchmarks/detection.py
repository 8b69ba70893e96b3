""".venv/bin/python benchmarks/detection.py: how well the detector does, and what the Stop hook costs."""

import json
import subprocess
import sys
from pathlib import Path

from harness import Figure, fresh_world, medians, report

from parley_common.detection import Detector
from support.world import SCRIPTS

REPLIES = Path(__file__).with_name("replies")


def replies(half):
    return [json.loads(line) for line in (REPLIES / f"{half}.jsonl").read_text("utf-8").splitlines()]


def accuracy(half):
    """A reply counts as found if it gets a hit of any class, since any hit leads to a consultation."""
    detector = Detector()
    rows = replies(half)
    wanted = {row["text"] for row in rows if row["label"] != "none"}
    found = {row["text"] for row in rows if detector.find(row["text"])}
    right = len(wanted & found)
    name = half.replace("_", "-")
    yield Figure(f"Precision, {name} half", f"{right} of {len(found)} hits", "", right / len(found), "at least", 0.9)
    yield Figure(f"Recall, {name} half", f"{right} of {len(wanted)}", "", right / len(wanted), "at least", 0.8)


def growth():
    detector = Detector()
    quiet = "\n".join(row["text"] for row in replies("tuning") if not detector.find(row["text"]))
    small, large = medians(5, lambda: detector.find(quiet * 2), lambda: detector.find(quiet * 20))
    times = f"{large * 1e3:.0f} ms for {len(quiet) * 20:,} characters", f"{small * 1e3:.0f} ms"
    yield Figure("Matching ten times the text", *times, large / small, "at most", 12)


def hook():
    event = json.dumps({"last_assistant_message": "I fixed the error, and all of the tests pass now. " * 20}).encode()
    with fresh_world() as world:
        commands = [SCRIPTS / "parley", "hook", "stop"], [sys.executable, "-c", "pass"]
        ours, bare = medians(
            61, *(lambda c=c: subprocess.run(c, input=event, env=world.env, check=True) for c in commands)
        )
    times = f"{ours * 1e3:.0f} ms", f"`python -c pass`: {bare * 1e3:.0f} ms"
    yield Figure("The hook, with nothing to consult about", *times, ours / bare, "at most", 5)


if __name__ == "__main__":
    report([*accuracy("held_out"), *growth(), *hook()])
