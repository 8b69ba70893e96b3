"""Runs each command of docs/tutorial.md, and compares what it prints with what the page shows."""

import os
import re
import subprocess
import sys

import pytest

from support import sandboxes
from support.world import ROOT, SCRIPTS, write

pytestmark = pytest.mark.sandbox

VARYING = re.compile(r"job_[0-9a-f]{16}|\d+(\.\d)? s\b")


def steps():
    """Yield each command with its output. A command goes on in the lines that begin with "> "."""
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    for block in re.findall(r"```console\n(.*?)```", page, re.S):
        for command, output in re.findall(r"^\$ (.*\n(?:>.*\n)*)((?:(?!\$ ).*\n)*)", block, re.M):
            yield re.sub(r"\n> ?", "\n", command), output


def steady(text):
    """Return a text without its ids, times and spacing."""
    return " ".join(VARYING.sub("X", text).split())


def test_each_command_prints_what_the_page_shows(world):
    sandboxes.use(world, "bubblewrap")
    (world.bin / "python3").symlink_to(os.path.realpath(sys.executable))
    write(world.user_home / ".gitconfig", "[user]\nname = Me\nemail = me@example.com\n")
    env = world.env | {"PATH": f"{world.env['PATH']}:{SCRIPTS}:/usr/bin:/bin"}
    folder = world.root / "folder"
    write(folder, str(ROOT))
    mismatches = []
    for command, shown in steps():
        script = f'cd "$(cat {folder})"\n{command}\npwd > {folder}'
        done = subprocess.run(
            ["/bin/sh", "-c", script], env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        printed = done.stdout.replace(str(world.user_home), "~")
        pattern = ".*".join(re.escape(steady(part)) for part in re.split(r"^ *\.\.\.\n", shown, flags=re.M))
        if not re.fullmatch(pattern, steady(printed)):
            mismatches.append(f"$ {command}{printed}")
    assert not mismatches, "\n".join(mismatches)
    assert len(list(steps())) > 12
