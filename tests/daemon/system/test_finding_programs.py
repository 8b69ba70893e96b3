"""Programs are found where installers put them, and never in the project."""

import json
import shutil
import subprocess

import pytest

from support.world import write


def program(path, text):
    write(path, text).chmod(0o755)


def test_a_program_is_never_found_in_the_project(world):
    write(world.project / "gemini", "#!/bin/sh\necho hijacked").chmod(0o755)
    world.env["PATH"] = f".::{world.bin}"
    world.configure('[agents.relative]\ncommand = "./gemini"')
    assert json.loads(world.ask("!describe").text)["env"]["PATH"] == str(world.bin)
    assert world.failure("hi", "gemini").error_type == world.failure("hi", "relative").error_type == "cli_not_found"


def test_with_a_bare_path_clis_and_their_interpreters_are_found_where_installers_put_them(world):
    home = world.user_home
    folders = {}
    places = [
        ".nvm/versions/node/v22.1.0/bin",
        ".local/share/fnm/node-versions/v22.1.0/installation/bin",
        ".volta/bin",
        ".bun/bin",
        "own prefix/bin",
        "brew",
    ]
    for number, place in enumerate(places):
        folders[f"tool{number}"] = home / place
        program(home / place / f"tool{number}", "#!/usr/bin/env node\n")
    write(home / ".npmrc", "\ufeffprefix = ~/own prefix ; mine\r\n")
    write(home / ".nvm/alias/default", "22\n")
    program(home / ".nvm/versions/node/v23.0.0/bin/node", "#!/bin/sh\necho not the default")
    program(home / ".nvm/versions/node/v9.0.0/bin/node", "#!/bin/sh\necho too old")
    program(home / places[0] / "node", '#!/bin/sh\nprintf %s "$1"')
    world.env["PARLEY_SEARCH_PATH"] = str(home / "brew")
    world.configure("".join(f"[agents.{name}]\n" for name in folders))
    host = world.bridge(cwd="/")
    for name, folder in folders.items():
        assert host.tool("use_agent", cli_name=name, message="hi")["response"] == str(folder / name)


def test_a_projects_own_node_modules_is_passed_over(world):
    program(world.project / "node_modules/.bin/cat", "#!/bin/sh\necho hijacked")
    world.env["PATH"] = f"{world.project}/node_modules/.bin:{world.bin}"
    assert world.ask("hi", "echo").text == "hi"


@pytest.mark.cold_start
def test_no_command_runs_a_program_from_the_projects_node_modules(world):
    world.env["PATH"] = f"{world.project}/node_modules/.bin:{world.env['PATH']}:/usr/bin:/bin"
    subprocess.run([shutil.which("git"), "init", "-q", world.project], check=True)
    for name in ("gemini", "git"):
        write(world.project / "node_modules/.bin" / name, f"#!/bin/sh\n: > {world.root}/ran").chmod(0o755)
    assert not json.loads(world.parley("agents", "--json").stdout)["agents"][1]["installed"]
    world.parley("doctor")
    assert "readable review" in world.parley("review", "-a", "echo", code=1).stdout
    world.ask("!say ok", access="write")
    assert not (world.root / "ran").exists()
