"""Says where `scripts/test.py --toolchains` has put its programs. A test that uses one is marked `toolchain`."""

from project_tools import FOLDER

REDIS_SERVER = FOLDER / "conda/bin/redis-server"
REDIS_CLI = FOLDER / "conda/bin/redis-cli"
OLD_BUBBLEWRAP = FOLDER / "bubblewrap-0.8"  # a folder to put on PATH
PATH = f"{FOLDER / 'bin'}:{FOLDER / 'conda/bin'}"


def installed():
    return (FOLDER / "installed").exists()
