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


def with_enough_time(attempt, *, got_far_enough, seconds):
    """Return `attempt(seconds)`, repeated with twice the seconds until `got_far_enough(result)` is true.

    This is for tests of a time-out, which must strike only after the child has done something.
    """
    while not got_far_enough(result := attempt(seconds)):
        seconds *= 2
        assert seconds < PATIENCE, f"no attempt got far enough: {result}"
    return result


def alive(pid):
    """Return whether the process exists and is not a zombie."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def pid_from(path):
    """Wait until the file exists, and return the pid in it."""
    until(path.exists)
    return int(path.read_text())
