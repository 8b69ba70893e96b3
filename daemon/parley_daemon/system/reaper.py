"""Ends the daemon's children if the daemon dies without doing so itself.

A shell waits for the end of a pipe that only the daemon holds open, at the cost of about a megabyte. After
a `kill -9` it becomes this module. The jobs' files stay, for the next daemon to take their text from.
"""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from parley_daemon.system.process_tree import ProcessTree
from parley_protocol.limits import LIMITS


@contextlib.contextmanager
def standing_by(runs: Path) -> Iterator[None]:
    command = [
        "/bin/sh",
        "-c",
        'read -r _; exec "$0" -P -m parley_daemon.system.reaper "$1"',
        sys.executable,
        str(runs),
    ]
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, start_new_session=True) as sh:
        yield
        sh.kill()  # not reached after an exception, when the closing of the pipe sets the reaper off


if __name__ == "__main__":
    asyncio.run(ProcessTree(Path(sys.argv[1])).end(LIMITS.kill_seconds))
