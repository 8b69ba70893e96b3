"""Runs one turn with a sandboxed shell in the current folder: `confined_run.py AGENT PROMPT`.

With "-" for AGENT, PROMPT is a command to run in the sandbox. This is a program of its own so that it can be run as
another user, with an environment built from nothing.
"""

import asyncio
import os
import sys
from pathlib import Path

from parley_common.home import Home
from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.launch.confinement import Confinement
from parley_daemon.agents.output.events import Text
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.runners.dispatch import Runners
from parley_daemon.agents.turn import Turn
from parley_daemon.config.settings import SettingsFile
from parley_daemon.system.disk.files import private_folder, write_private_files
from parley_daemon.system.processes.children import capture
from parley_daemon.system.sandbox.selection import Sandboxes


async def main(name, prompt):
    home = Home()
    home.runs.mkdir(exist_ok=True)
    settings = SettingsFile(home)
    confinement = Confinement(settings.read().config, home, Sandboxes(home.runs))
    turn = Turn(prompt=prompt, cwd=Path.cwd(), env=dict(os.environ), access="write", shell=True)
    if name == "-":
        async with private_folder(home.runs / "check") as folder:
            wrapping = (await confinement.walls(turn)).wrap_command(turn.cwd, folder, turn.env)
            write_private_files(wrapping.files)
            argv = [*wrapping.argv, "/bin/sh", "-c", prompt]
            output = await capture(argv, runs=home.runs, cwd=turn.cwd, env=wrapping.env, most=10_000)
            print(output.stdout.decode(), output.stderr)
        return
    agent = Catalog.current(settings).find(name)
    reply = Reply(lambda event: print(event.text) if isinstance(event, Text) else None)
    await Runners(home.runs, settings.last_config).run(agent, await confinement.confined(agent, turn), "job", reply)


asyncio.run(main(*sys.argv[1:]))
