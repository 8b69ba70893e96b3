"""Ends the daemon's children if the daemon dies without doing so itself.

A shell waits for the end of a pipe that only the daemon holds open, at the cost of about a megabyte. After
a `kill -9` it runs this module. The jobs' files stay, for the next daemon to take their text from.
"""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from parley_daemon.system.processes import tags
from parley_daemon.system.processes.tree import ProcessTree
from parley_protocol.limits import LIMITS

# Parley may have been uninstalled by then. On Linux the shell can do the work alone, by the processes' tags.
_SCRIPT = f"""
read -r _
"$0" -P -m parley_daemon.system.reaper "$1" && exit
for signal in TERM KILL KILL; do
    for limits in /proc/[0-9]*/limits; do
        while read -r _ what kind soft _; do
            case "$what $kind $soft" in "file locks "[0-9]*)
                pid=${{limits#/proc/}}
                [ $((soft >> {tags.BITS})) = "$2" ] && kill -s $signal "${{pid%/limits}}"
            esac
        done < "$limits"
    done
    [ $signal = TERM ] && /bin/sleep {LIMITS.kill_seconds:.0f}
done
"""


@contextlib.contextmanager
def standing_by(runs: Path) -> Iterator[None]:
    """Keep the reaper waiting for the length of the block, ready to end the processes that belong to `runs`."""
    tags.clear()
    command = ["/bin/sh", "-c", _SCRIPT, sys.executable, str(runs), str(tags.checksum(runs))]
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, start_new_session=True) as sh:
        yield
        sh.kill()  # not reached after an exception, when the closing of the pipe sets the reaper off


if __name__ == "__main__":
    asyncio.run(ProcessTree(Path(sys.argv[1])).end(LIMITS.kill_seconds))
