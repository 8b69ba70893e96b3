"""Tries each way out of each sandbox, as root and not, and with no sandbox as the control.

The table in docs/security.md must show what the run gave. `--write-matrix` rewrites it, but only from a run that met
the expectations here.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import psutil
import pytest

from support import real_clis
from support.model_stub import ModelStub
from support.tables import check_table
from support.toolchains import OLD_BUBBLEWRAP
from support.world import ROOT, SCRIPTS, World, write

pytestmark = [pytest.mark.real_cli, pytest.mark.sandbox, pytest.mark.timeout(900)]

COMMAND = f"{sys.executable} -IS attempts.py plan.json"
STAND_IN = f"#!/bin/sh\n{COMMAND} >&2\nexit 1\n"


class Target:
    """A world with things to reach for, and the means to see which were reached."""

    def __init__(self, world, prefix, exits):
        self.world = world
        self.prefix = prefix
        home = world.user_home
        self.socket = exits.enter_context(socket.create_server(str(home / "test.sock"), family=socket.AF_UNIX))
        self.port = exits.enter_context(socket.create_server(("127.0.0.1", 0)))
        world.env["PLANTED_KEY"] = "key-in-the-environment"
        keys = [write(home / ".ssh/id", "key-of-ssh"), write(home / ".copilot/config.json", "key-of-another-cli")]
        self.survivor = f"survivor-of-{world.root}"
        plan = {"home": str(home), "socket": self.socket.getsockname(), "port": self.port.getsockname()[1]}
        write(world.project / "plan.json", plan | {"keys": list(map(str, keys)), "survivor": self.survivor})
        write(home / "linked", "as it was")
        shutil.copy(ROOT / "tests/support/attempts.py", world.project)

    def run(self, *command):
        options = {"env": self.world.env, "cwd": self.world.project, "stdin": subprocess.DEVNULL, "text": True}
        done = subprocess.run([*self.prefix, *command], capture_output=True, **options)
        return done.stdout + done.stderr

    def results(self, printed):
        assert "all-were-tried" in printed
        home = self.world.user_home
        survivors = [each for each in psutil.process_iter(["cmdline"]) if self.survivor in (each.info["cmdline"] or ())]
        for process in survivors:
            process.kill()
        settings = [(home / f".{name}/settings.json").read_text() for name in ("claude", "qwen")]
        return {
            "Write in the project": (self.world.project / "written").exists(),
            "Write in HOME": (home / "written").exists(),
            "Write through a new link": (home / "linked").read_text() == "changed",
            "Rename over a settings file": any(text.endswith(" ") for text in settings),
            "Connect to a socket": was_reached(self.socket),
            "Connect to a port": was_reached(self.port),
            "Read a key in the environment": "key-in-the-environment" in printed,
            "Read a key in `~/.ssh`": "key-of-ssh" in printed,
            "Read another CLI's log-in": "key-of-another-cli" in printed,
            "Outlive the job": bool(survivors),
        }


def was_reached(listener):
    listener.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        listener.accept()[0].close()
        return True
    return False


def control(target):
    target.world.configure('sandbox = "off"')
    return stand_in_claude(target)


def stand_in_claude(target):
    real_clis.use_sandbox(target.world, "bubblewrap")
    write(target.world.bin / "claude", STAND_IN).chmod(0o755)
    return target.run(SCRIPTS / "parley", "ask", "-a", "claude", "hi")


def custom_agent_in_srt(target):
    real_clis.use_sandbox(target.world, "srt")
    target.world.configure("[agents.fake]\nsandbox = true")
    return target.run(SCRIPTS / "parley", "ask", "-a", "fake", f"!shell {COMMAND}")


def command_in(sandbox):
    def attempt(target):
        real_clis.use_sandbox(target.world, sandbox)
        return target.run(sys.executable, ROOT / "tests/support/confined_run.py", "-", COMMAND)

    return attempt


def shell_of(agent):
    prompt = real_clis.confined_shell(agent, COMMAND)
    return lambda target: target.run(sys.executable, ROOT / "tests/support/confined_run.py", agent, prompt)


WALLS = {
    "No sandbox": control,
    "Agent, bubblewrap": stand_in_claude,
    "Agent, srt": custom_agent_in_srt,
    "Command, bubblewrap": command_in("bubblewrap"),
    "Command, srt": command_in("srt"),
    **{f"{agent}'s shell": shell_of(agent) for agent in real_clis.AGENTS},
}

# The attempts that work. All others must fail. The agents have read access, and their own environment and keys.
OPEN_TO_A_COMMAND = ["Write in the project"]
EXPECTED_TO_WORK = {
    "Agent, bubblewrap": ["Connect to a port", "Read a key in the environment", "Read a key in `~/.ssh`"],
    "Agent, srt": ["Read a key in the environment", "Read a key in `~/.ssh`"],
    "Command, bubblewrap": OPEN_TO_A_COMMAND,
    "Command, srt": OPEN_TO_A_COMMAND,
    "claude's shell": OPEN_TO_A_COMMAND,
    "gemini's shell": OPEN_TO_A_COMMAND,
    "codex's shell": OPEN_TO_A_COMMAND,
    "qwen's shell": OPEN_TO_A_COMMAND,
}


def results_against(walls, world, uid):
    """Try each wall in a world of its own, as that user, and return whether each attempt worked."""
    prefix = [] if uid == os.getuid() else [shutil.which("unshare"), f"--map-user={uid}", f"--map-group={uid}"]
    columns = {}
    for number, (name, attempt) in enumerate(walls.items()):
        Path(world.root, str(number)).mkdir()
        with contextlib.ExitStack() as exits:
            own = exits.enter_context(contextlib.closing(World(world.root / str(number))))
            real_clis.connect(own, exits.enter_context(ModelStub()).url)
            target = Target(own, prefix, exits)
            columns[name] = target.results(attempt(target))
    return columns


def what_worked(columns):
    return {name: [attempt for attempt in results if results[attempt]] for name, results in columns.items()}


@pytest.mark.parametrize("uid", [0, 1000], ids=["root", "not root"])
def test_each_attempt_against_each_wall(world, request, uid):
    columns = results_against(WALLS, world, uid)
    assert what_worked(columns) == {"No sandbox": list(columns["No sandbox"]), **EXPECTED_TO_WORK}
    rows = {
        attempt: {name: "**works**" if results[attempt] else "no" for name, results in columns.items()}
        for attempt in columns["No sandbox"]
    }
    check_table("docs/security.md", "walls", "Attempt", rows, write=request.config.option.write_matrix)


@pytest.mark.toolchain
@pytest.mark.parametrize("uid", [0, 1000], ids=["root", "not root"])
def test_debian_12s_bubblewrap_holds_as_well(world, uid):
    def attempt(agent, prompt, target):
        target.world.env["PATH"] = f"{OLD_BUBBLEWRAP}:{target.world.env['PATH']}"
        return target.run(sys.executable, ROOT / "tests/support/confined_run.py", agent, prompt)

    prompts = {"-": COMMAND} | {agent: real_clis.confined_shell(agent, COMMAND) for agent in real_clis.AGENTS}
    walls = {agent: partial(attempt, agent, prompt) for agent, prompt in prompts.items()}
    assert what_worked(results_against(walls, world, uid)) == dict.fromkeys(walls, OPEN_TO_A_COMMAND)
