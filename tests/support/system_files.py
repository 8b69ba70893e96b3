"""Gives a world's commands an /etc of the test's own, in a mount namespace that nothing else sees."""

import os
import shutil
import subprocess
from pathlib import Path

from support.world import SCRIPTS, write

_NEEDED = ("passwd", "group", "hosts", "nsswitch.conf", "ld.so.cache")


def with_etc(world, files):
    """Start the world's daemon with those files in /etc. Return the words that run another command there."""
    etc = world.root / "etc"
    etc.mkdir(mode=0o755)
    for name in _NEEDED:
        if Path("/etc", name).exists():
            shutil.copy(Path("/etc", name), etc)
    for name, content in files.items():
        write(etc / name, content)
    as_root = ["--map-root-user"] if os.getuid() else []
    script = f'{shutil.which("mount")} --bind "$0" /etc && exec "$@"'
    prefix = [shutil.which("unshare"), *as_root, "--mount", "--propagation", "private", "/bin/sh", "-c", script, etc]
    subprocess.run([*prefix, SCRIPTS / "parleyd", "--on-demand"], env=world.env, stderr=subprocess.PIPE, check=True)
    return prefix
