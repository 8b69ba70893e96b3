"""Tests wait for a condition, never for a fixed time."""

import time

import psutil


def until(condition, timeout=30):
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
