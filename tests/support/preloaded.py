"""Starts real daemons by forking a process that has imported the code already, which is most of a start's time.

Each is a process of its own, with its world's environment, and runs the real `main`. Tests that are marked `cold_start`
or `real_cli` do without this: there, `parleyd` is run, mostly by the client.
"""

import gc
import importlib
import json
import os
import subprocess
import sys

LOCALE = {"LANG": "C.UTF-8"}


class Preloaded:
    """A process that has imported the daemon, and forks a daemon on request."""

    def __init__(self):
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__], env=LOCALE, stdin=pipe, stdout=pipe, text=True
        )

    def can_start(self, env):
        """Return whether a forked daemon would honour `env`. Some variables are read only by a new interpreter."""
        return {name: env[name] for name in env if name.startswith(("PYTHON", "LANG", "LC_", "TZ"))} == LOCALE

    def start(self, env):
        print(json.dumps(env), file=self._process.stdin, flush=True)
        assert self._process.stdout.readline(), "the preloaded process has gone"

    def close(self):
        self._process.communicate()


def become_daemon(env, stderr):
    nowhere = os.open(os.devnull, os.O_RDWR)
    for number, source in enumerate((nowhere, nowhere, stderr)):
        os.dup2(source, number)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["parleyd", "--on-demand"]
    try:
        importlib.import_module("parley_daemon.app.main").main()
    finally:
        os._exit(0)


def serve():
    for module in ("app.main", "app.wiring", "features.registry.service"):
        importlib.import_module(f"parley_daemon.{module}")
    gc.freeze()  # or each child would copy every page
    for line in sys.stdin:
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            become_daemon(json.loads(line), writing)
        os.close(writing)
        with open(reading, "rb") as stderr:  # noqa: PTH123 - it ends once a daemon is listening
            stderr.read()
        os.waitpid(child, 0)
        print("started", flush=True)


if __name__ == "__main__":
    serve()
