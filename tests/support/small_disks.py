"""Puts a world's project on a disk that can really be filled."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from support.waiting import until
from support.world import SCRIPTS

_SCRIPT = """set -e
export PATH="$PATH:/usr/bin:/bin"
cp -a "$1" "$1.before"
mount -t tmpfs -o size="$2" small "$1"
cp -a "$1.before/." "$1"
echo mounted
while read -r _; do PATH=$4 "$3" --on-demand </dev/null; echo started; done
"""


class SmallDisk:
    """A tmpfs on a folder, in a mount namespace of its own. `path` leads into it from outside."""

    def __init__(self, world, folder, shell):
        self.path = Path(f"/proc/{shell.pid}/root{folder}")
        self._world = world
        self._shell = shell
        self._filler = self.path / ".git/filler"

    def start_daemon(self):
        """Start the world's daemon where it sees this disk."""
        print(file=self._shell.stdin, flush=True)
        assert self._shell.stdout.readline() == "started\n"
        until(self._world.is_up)

    def fill(self, leaving=0):
        """Take all the free space but that many bytes."""
        self.make_room()
        disk = os.statvfs(self.path)
        with contextlib.suppress(OSError):
            self._filler.write_bytes(bytes(max(disk.f_bavail * disk.f_frsize - leaving, 0)))

    def make_room(self):
        self._filler.unlink(missing_ok=True)


@contextlib.contextmanager
def small_project_disk(world, size):
    """Move the world's project to a disk of `size` bytes, and start the daemon. Only the daemon and `path` see it."""
    as_root = ["--map-root-user"] if os.getuid() else []
    namespace = [shutil.which("unshare"), *as_root, "--mount", "--propagation", "private"]
    arguments = [world.project, str(size), SCRIPTS / "parleyd", world.env["PATH"]]
    command = [*namespace, "/bin/sh", "-c", _SCRIPT, "sh", *arguments]
    with subprocess.Popen(command, env=world.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        assert shell.stdout.readline() == "mounted\n"
        disk = SmallDisk(world, world.project, shell)
        disk.start_daemon()
        yield disk
        world.signal()
