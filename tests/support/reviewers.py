"""Installs scripted reviewers, and holds a change for them to review."""

import json

from support.world import write

CODE = "import os\n\n\ndef run(name):\n    os.system('ls ' + name)\n    return 1 / 0\n"
INJECTION = {
    "file": "app.py",
    "line": 5,
    "severity": "high",
    "title": "Shell injection",
    "quote": "os.system('ls ' + name)",
}


def reviewers(world, **replies):
    """Install agents with fixed replies, and return the `--agents` option that names them.

    A reply is a list of findings, or raw text. Each agent saves its prompts as ~/NAME.PID.
    """
    for name, reply in replies.items():
        text = reply if isinstance(reply, str) else json.dumps({"findings": reply})
        write(world.bin / name, f"#!/bin/sh\ncat > ~/{name}.$$\ncat {write(world.root / name, text)}\n").chmod(0o755)
    world.configure("".join(f"[agents.{name}]\n" for name in replies))
    return f"--agents={','.join(replies)}"


def review(world, *arguments, code=0):
    return json.loads(world.parley("review", "--json", *arguments, code=code).stdout)


def prompts(world):
    """Return the prompts that the reviewer `ann` has received."""
    return [path.read_text() for path in world.user_home.glob("ann.*")]
