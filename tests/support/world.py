"""A throwaway computer: its own HOME, project and daemon, and an environment built from nothing."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from parley import Client, ParleyError
from parley_common.home import Home
from support.peers import McpHost, RawClient
from support.waiting import PATIENCE, alive, until

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = Path(sys.executable).parent
NEED_A_DAEMON = {"ask", "consult", "meet", "review", "delegate", "registry", "jobs", "conversations", "usage"}


def write(path, content):
    assert not path.is_symlink(), "a world's bin has links to this machine's own programs"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


class World:
    """Has two custom agents: `fake` obeys its prompt (see fake_cli.py), and `echo` repeats it."""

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
        write(
            self.bin / name, f'#!/bin/sh\nexec "{sys.executable}" -IS "{Path(__file__).with_name(script)}" "$@"\n'
        ).chmod(0o755)

    def configure(self, text=""):
        agents = [f"[agents.{name}]\n{body}" for name, body in self.custom_agents.items()]
        write(
            self.home.config,
            "\n".join([self.always_configured + text, *(table for table in agents if table.split()[0] not in text)]),
        )

    def start(self):
        """Clients in the test's own process never start the daemon: it would get this machine's environment."""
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
        pid = self.pid
        os.kill(pid, number)
        until(lambda: not alive(pid) and not self.is_up())

    def raw(self):
        return self._closing(RawClient(self.start().home.socket))

    def client(self, **options):
        return self._closing(Client(home=self.start().home.path, autostart=False, **{"env": self.env, **options}))

    def bridge(self, cwd=None, **options):
        if self._preloaded:
            self.start()
        return self._closing(McpHost([SCRIPTS / "parley-mcp"], self.env, cwd or self.project, **options))

    def ask(self, prompt, agent="fake", **options):
        return self.client().ask(prompt, agent=agent, **{"cwd": self.project, **options})

    def begin(self, prompt, agent="fake", **options):
        """Starts a job from a client that hangs up at once, and returns the job's id."""
        with self.client() as client:
            return client.start(prompt, agent=agent, **{"cwd": self.project, **options}).job_id

    def outcome(self, job_id):
        with self.client() as client:
            job = client.job(job_id, wait=PATIENCE)
        assert job.ended
        return job

    def failure(self, prompt, agent="fake", **options):
        with pytest.raises(ParleyError) as caught:
            self.ask(prompt, agent, **options)
        return caught.value

    def parley(self, *arguments, stdin="", code=0):
        if self._preloaded and NEED_A_DAEMON.intersection(arguments[:1]):
            self.start()
        command = [SCRIPTS / "parley", *arguments]
        done = subprocess.run(command, env=self.env, cwd=self.project, input=stdin, capture_output=True, text=True)
        assert done.returncode == code, done
        return done

    def popen(self, program, *arguments, **options):
        options = {"env": self.env, "cwd": self.project, "stdin": subprocess.DEVNULL, **options}
        process = self._exits.enter_context(subprocess.Popen([SCRIPTS / program, *arguments], **options))
        self._exits.callback(process.kill)
        return process

    def job_files(self):
        return [*self.home.runs.glob("*/*"), *self.home.workspaces.glob("*")]

    def files_with(self, text):
        files = (path for folder in (self.home.runs, self.project) for path in folder.rglob("*") if path.is_file())
        return [path for path in files if text.encode() in path.read_bytes()]

    def processes(self):
        """Whatever lives with this world's HOME."""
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
        with contextlib.suppress(BrokenPipeError):
            self._exits.close()
        with contextlib.suppress(OSError, AssertionError):  # there may be none, or it may be just leaving
            self.signal()
        try:
            until(lambda: not self.processes())
        finally:
            for process in self.processes():
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()

    def _closing(self, thing):
        return self._exits.enter_context(contextlib.closing(thing))
