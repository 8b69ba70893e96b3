"""Runs a real Redis on a free port of the loopback, for tests that are marked `toolchain`."""

import contextlib
import socket
import subprocess

from support.toolchains import REDIS_CLI, REDIS_SERVER
from support.waiting import until


class Redis:
    """A running server. `cli` is the shell words that send it a command, and fail if that fails."""

    def __init__(self, port):
        self.port = port
        self.cli = f"{REDIS_CLI} -e -p {port}"

    def ask(self, *words):
        done = subprocess.run([*self.cli.split(), *words], env={}, capture_output=True, text=True)
        return done.stdout.strip()


@contextlib.contextmanager
def running_redis(folder):
    """Yield a new server, which stores nothing."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        redis = Redis(free.getsockname()[1])
    command = [REDIS_SERVER, "--bind", "127.0.0.1", "--port", str(redis.port), "--save", ""]
    with subprocess.Popen(command, cwd=folder, env={}, stdout=subprocess.DEVNULL) as server:
        try:
            until(lambda: redis.ask("ping") == "PONG")
            yield redis
        finally:
            server.kill()
