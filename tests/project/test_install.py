"""What a new user does first. These download packages and a model."""

import contextlib
import os
import re
import shutil
import subprocess
import sys

import pytest

from support.peers import McpHost
from support.world import ROOT, SCRIPTS, write

pytestmark = [pytest.mark.online, pytest.mark.timeout(600)]


def run(*command, env=None, cwd=None):
    done = subprocess.run(command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done
    return done.stdout


@pytest.fixture
def clone(world):
    """The tracked files as they are now, as a repository of their own."""
    clone = world.root / "clone"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, clone / name)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "all"]):
        run("git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments, cwd=clone)
    return clone


@pytest.mark.parametrize(("installer", "source"), [("pipx", "git"), ("pipx", "wheel"), ("uv", "git"), ("uv", "wheel")])
def test_one_line_installs_all_three_commands(world, clone, installer, source):
    target = f"git+file://{clone}"
    tools = str(world.root / "tools")
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", world.root, clone)
        target = next(world.root.glob("*.whl"))
    places = {
        "PIPX_HOME": tools,
        "UV_TOOL_DIR": tools,
        "PIPX_BIN_DIR": str(world.bin),
        "UV_TOOL_BIN_DIR": str(world.bin),
    }
    install = ["install"] if installer == "pipx" else ["tool", "install"]
    run(SCRIPTS / installer, *install, "--python", sys.executable, target, env=os.environ | places, cwd=world.root)
    shutil.rmtree(clone)
    assert run("parley", "ask", "-a", "echo", "hi", env=world.env, cwd=world.project) == "hi\n"
    for command in ("parleyd", "parley-mcp"):
        assert run(command, "--version", env=world.env).startswith(command)


def test_the_plugin_installs_parley_from_its_own_clone(world, clone):
    plugins = world.user_home / ".claude/plugins"
    cached = shutil.copytree(clone / "clients/python/parley/plugin", plugins / "cache/parley/parley/1")
    shutil.move(clone, write(plugins / "marketplaces/x", "").with_name("parley"))
    write(world.bin / "python3", "#!/bin/sh\nexit 1").chmod(0o755)  # as one that is too old answers
    script = ["/bin/sh", cached / "start-bridge.sh"]
    assert "needs Python 3.11" in subprocess.run(script, env=world.env, capture_output=True, text=True).stderr
    write(world.home.path / "plugin/venv-1/bin/python", "#!/bin/sh\nexit 1").chmod(0o755)  # as an earlier try left it
    (world.bin / "python3.11").symlink_to(os.path.realpath(sys.executable))
    env = {name: value for name, value in os.environ.items() if re.match("PIP_|SSL_CERT_|HTTPS?_PROXY", name, re.I)}
    host = McpHost(script, env | world.env, world.project, stderr=None)
    with contextlib.closing(host):
        assert host.tool("use_agent", cli_name="echo", message="hi")["response"] == "hi"


def test_the_readmes_first_command_gets_an_answer_from_the_local_model(world, clone):
    run(sys.executable, "-c", "import toolchain; toolchain.install_python('local')", cwd=clone / "scripts")
    downloads = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_", "HTTPS_PROXY", "https_proxy")
    world.env |= {name: value for name, value in os.environ.items() if name.startswith(downloads)}
    assert "Paris" in run(sys.executable, "scripts/try.py", "What is the capital of France?", env=world.env, cwd=clone)

    folder = next((world.user_home / ".cache").glob("huggingface/hub/*/snapshots/*"))
    world.configure(f'[agents.local]\nmodel = "{folder}"')
    answer = world.ask("What is the capital of Italy?", "local")
    assert "Rome" in answer.text
    assert answer.model == str(folder)
