"""Gives each test a throwaway computer: its own HOME, project and daemon, and an environment built from nothing."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from parley import Client, ParleyError
from parley_common.home import Home
from parley_common.operating_system import peer_pid
from parley_protocol.methods import METHODS
from parley_protocol.reference.error_types import error_types_of
from support.peers import McpHost, RawClient
from support.waiting import PATIENCE, alive, until

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = Path(sys.executable).parent
NEED_A_DAEMON = {
    "ask",
    "consult",
    "meet",
    "review",
    "delegate",
    "verify",
    "init",
    "registry",
    "jobs",
    "conversations",
    "usage",
}


def write(path, content):
    """Write `content` to `path`, as JSON unless it is a string, and return the path. Missing folders are made."""
    assert not path.is_symlink(), "a world's bin has links to this machine's own programs"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


class World:
    """One test's HOME, project folder, programs and daemon, with the means to drive them.

    It has two custom agents: `fake` obeys its prompt (see fake_cli.py), and `echo` repeats it.
    """

    def __init__(self, root, preloaded=None):
        self._preloaded = preloaded
        self.root = root.resolve()
        self.user_home, self.project, self.bin = (self.root / name for name in ("home", "project", "bin"))
        for folder in (self.user_home, self.project, self.bin):
            folder.mkdir()
        self.home = Home(self.user_home / ".parley")
        self.env = {"HOME": str(self.user_home), "PATH": str(self.bin), "LANG": "C.UTF-8"}
        self.env["PARLEY_SEARCH_PATH"] = ""  # never this machine's own CLIs
        self.always_configured = ""
        self.custom_agents = {"fake": "", "echo": 'command = "cat"\n'}
        self._exits = contextlib.ExitStack()
        (self.bin / "cat").symlink_to(shutil.which("cat"))
        self.install_fake("fake")
        self.configure()

    def install_fake(self, name, script="fake_cli.py"):
        """Put a program called `name` on the world's PATH, which runs that script from this folder."""
        write(
            self.bin / name, f'#!/bin/sh\nexec "{sys.executable}" -IS "{Path(__file__).with_name(script)}" "$@"\n'
        ).chmod(0o755)

    def configure(self, text=""):
        """Write config.toml: `always_configured`, then `text`, then each custom agent that `text` does not define."""
        agents = [f"[agents.{name}]\n{body}" for name, body in self.custom_agents.items()]
        write(
            self.home.config,
            "\n".join([self.always_configured + text, *(table for table in agents if table.split()[0] not in text)]),
        )

    def start(self):
        """Start the daemon unless it is up, and return the world.

        Clients in the test's own process never start the daemon: it would get this machine's environment.
        """
        if self.is_up():
            return self
        if self._preloaded and self._preloaded.can_start(self.env):
            self._preloaded.start(self.env)
        else:
            subprocess.run([SCRIPTS / "parleyd", "--on-demand"], env=self.env, stderr=subprocess.PIPE, check=True)
        return self

    def is_up(self):
        try:
            RawClient(self.home.socket).close()
        except OSError:
            return False
        return True

    @property
    def pid(self):
        with contextlib.closing(RawClient(self.home.socket)) as raw:
            return raw.result("daemon.status")["pid"]

    def signal(self, number=signal.SIGTERM):
        """Send the daemon a signal, and wait until it has gone."""
        pid = self.pid
        os.kill(pid, number)
        until(lambda: not alive(pid) and not self._is_served_by(pid))  # a client may start the next one at once

    def raw(self):
        """Return a connection to the daemon that has not shaken hands yet."""
        return self._closing(RawClient(self.start().home.socket))

    def client(self, **options):
        return self._closing(Client(home=self.start().home.path, autostart=False, **{"env": self.env, **options}))

    def bridge(self, cwd=None, **options):
        """Start `parley-mcp`, and return the host that talks to it."""
        if self._preloaded:
            self.start()
        return self._closing(McpHost([SCRIPTS / "parley-mcp"], self.env, cwd or self.project, **options))

    def ask(self, prompt, agent="fake", **options):
        return self.client().ask(prompt, agent=agent, **{"cwd": self.project, **options})

    def begin(self, prompt, agent="fake", **options):
        """Start a job from a client that hangs up at once, and return the job's id."""
        with self.client() as client:
            return client.start(prompt, agent=agent, **{"cwd": self.project, **options}).job_id

    def outcome(self, job_id):
        """Wait until the job has ended, and return it."""
        with self.client() as client:
            job = client.job(job_id, wait=PATIENCE)
        assert job.ended
        return job

    def failure(self, prompt, agent="fake", **options):
        """Ask a question that must fail, and return its error."""
        with pytest.raises(ParleyError) as caught:
            self.ask(prompt, agent, **options)
        return caught.value

    def parley(self, *arguments, stdin="", code=0, cwd=None):
        """Run the `parley` command, check its exit code, and return the completed process."""
        if self._preloaded and NEED_A_DAEMON.intersection(arguments[:1]):
            self.start()
        command = [SCRIPTS / "parley", *arguments]
        cwd = cwd or self.project
        done = subprocess.run(command, env=self.env, cwd=cwd, input=stdin, capture_output=True, text=True)
        assert done.returncode == code, done
        return done

    def popen(self, program, *arguments, **options):
        """Start one of the virtual environment's programs. It is killed when the world closes."""
        options = {"env": self.env, "cwd": self.project, "stdin": subprocess.DEVNULL, **options}
        process = self._exits.enter_context(subprocess.Popen([SCRIPTS / program, *arguments], **options))
        self._exits.callback(process.kill)
        return process

    def job_files(self):
        """Return the files and workspaces that jobs have in PARLEY_HOME. None is left once all have ended."""
        return [*self.home.runs.glob("*/*"), *self.home.workspaces.glob("*")]

    def files_with(self, text):
        """Return the files that contain `text`, in the jobs' folders and the project."""
        files = (path for folder in (self.home.runs, self.project) for path in folder.rglob("*") if path.is_file())
        return [path for path in files if text.encode() in path.read_bytes()]

    def processes(self):
        """Return the living processes whose HOME is this world's. Those of other tests never match."""
        everything = psutil.process_iter(["environ"])
        return [p for p in everything if (p.info["environ"] or {}).get("HOME") == str(self.user_home) and alive(p.pid)]

    def command_lines(self):
        """Return the arguments of each of the world's processes, by pid. One that is just exiting is left out."""
        found = {}
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                if arguments := process.cmdline():
                    found[process.pid] = arguments
        return found

    def close(self):
        """Close the clients and stop the daemon. Fail if any process of the world is left, and kill it."""
        with contextlib.suppress(BrokenPipeError):
            self._exits.close()
        with contextlib.suppress(OSError, AssertionError):  # there may be none, or it may be just leaving
            self.signal()
        try:
            self._check_errors_are_documented()
            until(lambda: not self.processes())
        finally:
            for process in self.processes():
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()

    def _is_served_by(self, pid):
        try:
            with contextlib.closing(RawClient(self.home.socket)) as raw:
                return peer_pid(raw.socket) == pid
        except OSError:
            return False

    def _check_errors_are_documented(self):
        """Fail if the daemon has answered a method with a type of error that the OpenRPC document does not list."""
        with contextlib.suppress(OSError):
            failures = set(re.findall(r" (\S+) failed: ([a-z_]+)$", self.home.log.read_text("utf-8"), re.M))
            assert [each for each in failures if each[0] in METHODS and each[1] not in error_types_of(each[0])] == []

    def _closing(self, thing):
        return self._exits.enter_context(contextlib.closing(thing))
