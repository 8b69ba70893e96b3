"""The daemon's claim on its home: private folders, and the lock that makes it the only one."""

import os
import time
from pathlib import Path

from parley_common.home import Home
from parley_daemon.system.disk.ownership import is_own_folder, try_lock
from parley_daemon.system.sockets import accepts_connections
from parley_protocol.errors import Code, ParleyError

_WAIT_SECONDS = 30.0


def prepare(home: Home) -> None:
    home.path.parent.mkdir(parents=True, exist_ok=True)
    for folder in (home.path.resolve(), home.socket.parent, home.runs, home.cache, home.empty):
        _make_private(folder)


def claim(home: Home) -> bool:
    """Take the lock for the rest of this process's life, or return False once another daemon answers.

    Probing the socket alone lets simultaneous starters all win. A holder that does not answer is
    starting or stopping, so wait to see which.
    """
    lock = os.open(home.lock, os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < deadline:
        if try_lock(lock):
            os.ftruncate(lock, 0)
            os.write(lock, b"%d\n" % os.getpid())  # only for the message below
            return True
        if accepts_connections(home.socket):
            return False
        time.sleep(0.02)
    holder = home.lock.read_text().strip()
    message = f"Process {holder} holds {home.lock} but does not answer on {home.socket}."
    raise ParleyError.failure(Code.UNAVAILABLE, message, f"End it with `kill {holder}`, then try again.")


def _make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    if not is_own_folder(folder):
        message = f"{folder} is shared, a link, or another user's."
        raise ParleyError.failure(Code.FORBIDDEN, message, "Set PARLEY_HOME to a short path of your own.")
    folder.chmod(0o700)
