"""A real child process that misbehaves on request. Each line of its prompt that starts with "!" is an order."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path


def say(text):
    sys.stdout.buffer.write(text.encode() if isinstance(text, str) else text)
    sys.stdout.buffer.flush()


def note_pid(path, pid):
    Path(f"{path}.new").write_text(str(pid))
    Path(f"{path}.new").rename(path)


def wait_for(path):
    deadline = time.monotonic() + 600
    while not Path(path).exists() and time.monotonic() < deadline:
        time.sleep(0.01)


def start_helper(order):
    """Start a process that ignores SIGTERM, and write its pid to a file. `order` is "KIND PATH".

    It is in our "group", in its own "session", or "hidden": in its own session and without our environment.
    """
    kind, path = order.split(" ", 1)
    helper = subprocess.Popen(
        ["/bin/sleep", "600"],
        start_new_session=kind != "group",
        env={} if kind == "hidden" else None,
        preexec_fn=lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN),
    )
    note_pid(path, helper.pid)


def describe(_):
    facts = {
        "argv": sys.argv[1:],
        "cwd": str(Path.cwd()),
        "env": dict(os.environ),
        "stdin_mode": os.fstat(0).st_mode,
        "stdout_mode": os.fstat(1).st_mode,
        "tmp_mode": Path(os.environ["TMPDIR"]).stat().st_mode,
        "leads_group": os.getpgid(0) == os.getpid(),
        "prompt": PROMPT,
    }
    say(json.dumps(facts))


def repeat(order):
    count, text = order.split(" ", 1)
    for start in range(0, int(count), 100_000):
        say(text * min(100_000, int(count) - start))


def count_run(path):
    with Path(path).open("a") as runs:
        runs.write(f"{time.time()}\n")


ORDERS = {
    "say": say,
    "line": lambda text: say(text + "\n"),
    "hex": lambda digits: say(bytes.fromhex(digits)),
    "repeat": repeat,
    "complain": lambda text: print(text, file=sys.stderr, flush=True),
    "describe": describe,
    "sleep": lambda seconds: time.sleep(float(seconds)),
    "wait": wait_for,
    "pid": lambda path: note_pid(path, os.getpid()),
    "count": count_run,
    "helper": start_helper,
    "stubborn": lambda _: signal.signal(signal.SIGTERM, signal.SIG_IGN),
    "shell": lambda command: subprocess.run(command, shell=True, check=False),
    "exit": lambda code: sys.exit(int(code)),
}

if sys.argv[1:] == ["--version"]:
    count_run(Path.home() / "version-probes")
    say("fake 1.2.3\n")
elif "--acp" in sys.argv:  # as a CLI from before ACP
    count_run(Path.home() / "acp-attempts")
    sys.exit("Unknown argument: acp")
else:
    PROMPT = sys.stdin.buffer.read().decode()
    for line in PROMPT.split("\n"):
        if line.startswith("!"):
            name, _, argument = line[1:].partition(" ")
            ORDERS[name](argument)
