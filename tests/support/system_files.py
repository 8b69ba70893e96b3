"""Gives a world's commands system folders of the test's own, in a mount namespace that nothing else sees."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from support.world import SCRIPTS, write

_NEEDED = ("passwd", "group", "hosts", "nsswitch.conf", "ld.so.cache")


def with_etc(world, files):
    """Start the world's daemon with those files in /etc. Return the words that run another command there."""
    return with_mounts(world, {"/etc": make_etc(world, files)})


def make_etc(world, files):
    """Return a new folder that can stand for /etc, and has those files too."""
    etc = world.root / "etc"
    etc.mkdir(mode=0o755)
    for name in _NEEDED:
        if Path("/etc", name).exists():
            shutil.copy(Path("/etc", name), etc)
    for name, content in files.items():
        write(etc / name, content)
    return etc


def with_mounts(world, folders):
    """Start the world's daemon with each folder mounted at its key. Return the words that run another command there."""
    mounts = [[shutil.which("mount"), "-n", "--bind", str(folder), str(place)] for place, folder in folders.items()]
    script = " && ".join([*map(shlex.join, mounts), 'exec "$@"'])
    as_root = ["--map-root-user"] if os.getuid() else []
    prefix = [shutil.which("unshare"), *as_root, "--mount", "--propagation", "private", "/bin/sh", "-c", script, "sh"]
    subprocess.run([*prefix, SCRIPTS / "parleyd", "--on-demand"], env=world.env, stderr=subprocess.PIPE, check=True)
    return prefix
