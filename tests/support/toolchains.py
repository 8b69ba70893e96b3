"""Offers the programs that `scripts/test.py --toolchains` installs. A test that uses one is marked `toolchain`."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from project_tools import FOLDER
from support.real_clis import TOOLS
from support.shell_agents import install_shell_agents
from support.world import World

REDIS_SERVER = FOLDER / "conda/bin/redis-server"
REDIS_CLI = FOLDER / "conda/bin/redis-cli"
OLD_BUBBLEWRAP = FOLDER / "bubblewrap-0.8"  # a folder to put on PATH
PATH = f"{FOLDER / 'bin'}:{FOLDER / 'conda/bin'}"

# The folder that each choice of sandbox puts on PATH.
SANDBOXES = {
    "bubblewrap 0.11": TOOLS / "bubblewrap",
    "bubblewrap 0.8": OLD_BUBBLEWRAP,
    "srt": TOOLS / "srt",
    "off": None,
}


def installed():
    return (FOLDER / "installed").exists()


@contextlib.contextmanager
def developers_world():
    """Yield a world with the toolchains, the system's programs but for bubblewrap, and shell agents `one` and `two`.

    It lies outside /tmp, as a user's HOME does. A sandbox has a /tmp of its own, and would not show this HOME there.
    """
    with (
        tempfile.TemporaryDirectory(prefix="parley-", dir="/var/tmp") as root,
        contextlib.closing(World(Path(root))) as world,
    ):
        for name in ("system", "tmp"):
            (world.root / name).mkdir()
        for program in Path("/usr/bin").iterdir():
            if program.name != "bwrap":
                (world.root / "system" / program.name).symlink_to(program)
        world.env["TMPDIR"] = str(world.root / "tmp")
        install_shell_agents(world, "one", "two")
        choose_sandbox(world, "off")
        yield world


def choose_sandbox(world, name):
    """Make one of SANDBOXES the only one in a developer's world. A running daemon is stopped: it has the old PATH."""
    if world.is_up():
        world.signal()
    folders = (SANDBOXES[name], PATH, world.bin, world.root / "system")
    world.env["PATH"] = ":".join(str(folder) for folder in folders if folder)
    world.configure('sandbox = "off"\n' if name == "off" else "")


def run_by_hand(world, command):
    """Run a shell command in the world's project, without Parley. Its `stdout` has both streams."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, shell=True, cwd=world.project, env=world.env, text=True, **streams)
