""".venv/bin/python benchmarks/detection.py [DIARY]: how well the detector does, and what its Stop hook costs.

DIARY is the folder claude-dev-log-diary in a clone of github.com/palimondo/BookMinder, which has real traffic.
"""

import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

from harness import Figure, fresh_world, medians, report

from parley_common.detection import Detector
from parley_common.restraint import reasons_to_consult
from support.world import SCRIPTS

REPLIES = Path(__file__).with_name("replies")


def replies(half):
    """Return the labelled replies of one half, "tuning" or "held_out"."""
    return [json.loads(line) for line in (REPLIES / f"{half}.jsonl").read_text("utf-8").splitlines()]


def accuracy(half):
    """Yield the detector's precision and recall on one half of the replies.

    A reply counts as found if it gets a hit of any class, since any hit leads to a consultation.
    """
    detector = Detector()
    rows = replies(half)
    wanted = {row["text"] for row in rows if row["label"] != "none"}
    found = {row["text"] for row in rows if detector.find(row["text"])}
    right = len(wanted & found)
    name = half.replace("_", "-")
    yield Figure(
        f"Precision, {name} half", f"{right} of {len(found)} hits", "", right / len(found), "at least", 0.9, unit="%"
    )
    yield Figure(
        f"Recall, {name} half", f"{right} of {len(wanted)}", "", right / len(wanted), "at least", 0.8, unit="%"
    )


def restraint():
    """Yield the share of the held-out doubts and risky steps that the Stop hook acts on."""
    detector = Detector()
    wanted = [row["text"] for row in replies("held_out") if row["label"] in ("uncertainty", "critical_operation")]
    caught = [text for text in wanted if reasons_to_consult(detector, text)]
    measure = "Doubts and risky steps that the hook acts on, held-out half"
    beside = f"eager: {sum(bool(detector.find(text)) for text in wanted)}"
    yield Figure(
        measure, f"{len(caught)} of {len(wanted)}", beside, len(caught) / len(wanted), "at least", 0.7, unit="%"
    )


def closing_replies(log):
    """Yield the replies that ended a turn, from a copy of Claude Code's screen.

    Those are the messages without a tool call that the user then answered.
    """
    blocks = re.split(r"^(?=⏺ |> )", log, flags=re.M)
    for block, following in itertools.pairwise(blocks):
        is_message = block.startswith("⏺ ") and not re.search(r"⎿|╭|\A⏺ \w+\(", block)
        if is_message and following.startswith("> "):
            unindented = re.sub(r"^  ", "", block[2:], flags=re.M).strip()
            yield re.sub(r"(?<=[\w,]) *\n(?=[a-z(])", " ", unindented)


def real_traffic(diary):
    """Yield the share of real replies that the hook acts on. Only even days count: its rules were tuned on the odd."""
    detector = Detector()
    first_days = {}
    for log in sorted(diary.glob("day-[0-9][0-9][0-9].md")):
        for text in closing_replies(log.read_text("utf-8", "replace")):
            first_days.setdefault(text, int(log.stem[-3:]))
    held_out = [text for text, day in first_days.items() if day % 2 == 0]
    acted = sum(bool(reasons_to_consult(detector, text)) for text in held_out)
    beside = f"eager: {sum(bool(detector.find(text)) for text in held_out)}"
    measure = "Real replies that the hook acts on, held-out days"
    yield Figure(measure, f"{acted} of {len(held_out)}", beside, acted / len(held_out), "at most", 0.07, unit="%")


def growth():
    """Yield how much longer the detector takes for ten times the text."""
    detector = Detector()
    quiet = "\n".join(row["text"] for row in replies("tuning") if not detector.find(row["text"]))
    small, large = medians(5, lambda: detector.find(quiet * 2), lambda: detector.find(quiet * 20))
    times = f"{large * 1e3:.0f} ms for {len(quiet) * 20:,} characters", f"{small * 1e3:.0f} ms"
    yield Figure("Matching ten times the text", *times, large / small, "at most", 12)


def hook():
    """Yield the Stop hook's time for a confident reply, beside that of starting Python."""
    event = json.dumps({"last_assistant_message": "I fixed the error, and all of the tests pass now. " * 20}).encode()
    with fresh_world() as world:
        commands = [SCRIPTS / "parley", "hook", "stop"], [sys.executable, "-c", "pass"]
        ours, bare = medians(
            61, *(lambda c=c: subprocess.run(c, input=event, env=world.env, check=True) for c in commands)
        )
    times = f"{ours * 1e3:.0f} ms", f"`python -c pass`: {bare * 1e3:.0f} ms"
    yield Figure("The hook, with nothing to consult about", *times, ours / bare, "at most", 5)


if __name__ == "__main__":
    traffic = real_traffic(Path(sys.argv[1])) if sys.argv[1:] else ()
    report([*accuracy("held_out"), *restraint(), *traffic, *growth(), *hook()])
