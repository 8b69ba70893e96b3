"""Waits for conditions, so that no test depends on how fast the machine is."""

import time

import psutil

# Seconds until a wait gives up. Only a failing test waits this long, so it is sized for a very busy machine. A child
# that must run until it is stopped sleeps for 600 s: it cannot end by itself within a wait, or within a test's limit.
PATIENCE = 120


def until(condition, timeout=PATIENCE):
    """Call `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause := min(pause * 1.3, 0.1))
    return result


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def pid_from(path):
    until(path.exists)
    return int(path.read_text())
