"""Choosing a sandbox, and what an agent can and cannot do inside one."""

import json
import signal
import socket
import subprocess
import sys

import pytest

from support.real_clis import TOOLS, use_sandbox
from support.waiting import until
from support.world import ROOT, write

pytestmark = pytest.mark.sandbox

RESULT = json.dumps({"type": "result", "result": "done"})
CONFINED_FAKE = "[agents.fake]\nsandbox = true\n"


@pytest.fixture(autouse=True)
def bubblewrap(world):
    use_sandbox(world, "bubblewrap")


def install_claude(world, script):
    """It ignores every flag."""
    write(world.bin / "claude", f"#!/bin/sh\n{script}\necho '{RESULT}'\n").chmod(0o755)


def listed(world, name):
    return next(agent for agent in world.client().agents().agents if agent.name == name)


def replace_bubblewrap(world, script):
    world.env["PATH"] = world.env["PATH"].partition(":")[2]
    write(world.bin / "bwrap", f"#!/bin/sh\n{script}\n").chmod(0o755)


@pytest.mark.parametrize(("access", "made"), [("read", []), ("write", ["project/made"])])
def test_a_cli_that_ignores_its_flags_is_held_to_its_access(world, access, made):
    install_claude(world, "touch made ~/made ../made ~/.parley/made")
    assert world.ask("hi", "claude", access=access).text == "done"
    assert [str(path.relative_to(world.root)) for path in world.root.rglob("made")] == made
    assert listed(world, "claude").sandbox == "bubblewrap"


@pytest.mark.parametrize(("setting", "reached"), [("auto", False), ("off", True)])
def test_an_agent_reaches_neither_the_daemons_socket_nor_its_database(world, setting, reached):
    world.configure(f'sandbox = "{setting}"\n{CONFINED_FAKE}')
    connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{world.home.socket}'); print('socket')"
    orders = f'!shell {sys.executable} -c "{connect}"\n!shell test -s {world.home.database} && echo database\n!say end'
    assert world.ask(orders).text.split() == ["socket", "database"] * reached + ["end"]


def test_a_custom_agent_is_confined_only_once_it_opts_in(world):
    orders = "!shell touch ~/made ~/.fake/state\n!say done"
    assert not listed(world, "fake").read_only_enforced
    world.ask(orders)
    (world.user_home / "made").unlink()
    world.configure(f'{CONFINED_FAKE}writable = ["~/.fake"]')
    assert listed(world, "fake").read_only_enforced
    world.ask(orders)
    assert not (world.user_home / "made").exists()
    assert (world.user_home / ".fake/state").exists()


def test_an_acp_agent_is_confined_too(world):
    world.install_fake("warm", "fake_acp.py")
    world.configure('[agents.warm]\ndriver = "acp"\nsandbox = true')
    assert json.loads(world.ask("!describe", "warm").text)["pid"] < 10, "it has a pid namespace of its own"


def test_a_failure_that_the_sandbox_may_have_caused_names_both_ways_out(world):
    world.configure(CONFINED_FAKE)
    suggestion = world.failure("!shell mkdir ~/.fake\n!exit 1").suggestion
    assert "`writable`" in suggestion
    assert 'sandbox = "off"' in suggestion


def test_a_cancel_gives_sigterm_first(world):
    install_claude(world, "trap 'touch terminated; exit' TERM; touch started; sleep 600 & wait")
    job_id = world.begin("hi", "claude", access="write")
    until((world.project / "started").exists)
    world.client().cancel(job_id)
    assert (world.project / "terminated").exists()


def test_nothing_inside_survives_a_killed_daemon(world):
    world.configure(CONFINED_FAKE)
    world.begin("!stubborn\n!helper session helper\n!sleep 600", access="write")
    until((world.project / "helper").exists)
    world.signal(signal.SIGKILL)
    until(lambda: not world.processes())


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "it let a connection through"),
        ("echo 'setting up uid map: Permission denied' >&2; exit 1", "uid map: Permission denied"),
    ],
    ids=["confines nothing", "cannot start"],
)
def test_a_sandbox_that_does_not_prove_itself_is_not_used(world, script, problem):
    replace_bubblewrap(world, script)
    world.configure(CONFINED_FAKE)
    assert world.ask("!say ok").text == "ok"
    assert not listed(world, "fake").read_only_enforced
    report = world.parley("doctor").stdout
    assert problem in report
    assert "held only by their own flags" in report


def test_with_none_installed_doctor_gives_the_command_and_required_refuses(world):
    world.env["PATH"] = str(world.bin)
    assert "apt install bubblewrap" in world.parley("doctor").stdout
    world.configure('sandbox = "required"')
    error = world.failure(f"!count {world.root}/ran")
    assert error.error_type == "forbidden"
    assert "apt install bubblewrap" in error.suggestion
    assert not (world.root / "ran").exists()


def test_a_sandbox_that_breaks_later_fails_the_job(world):
    replace_bubblewrap(world, f'exec {TOOLS}/bubblewrap/bwrap "$@"')
    world.configure(CONFINED_FAKE)
    assert world.ask("!say ok").text == "ok"
    (world.bin / "bwrap").unlink()
    assert 'sandbox = "off"' in world.failure(f"!count {world.root}/ran").suggestion
    assert not (world.root / "ran").exists()


def test_cloud_credential_caches_can_be_refreshed_and_their_config_not(world):
    cache = write(world.user_home / ".aws/sso/cache/token.json", "old")
    config = write(world.user_home / ".aws/config", "old")
    install_claude(world, f"echo new > {cache}; echo new > {config}")
    world.ask("hi", "claude")
    assert cache.read_text() == "new\n"
    assert config.read_text() == "old"


@pytest.mark.parametrize("has_helper", [True, False])
def test_the_keyring_is_reachable_only_for_an_agent_that_uses_it(world, has_helper):
    bus = world.user_home / "run/bus"
    bus.parent.mkdir()
    write(world.user_home / ".claude/settings.json", {"apiKeyHelper": "secret-tool lookup"} if has_helper else {})
    connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{bus}')"
    install_claude(world, f'{sys.executable} -c "{connect}" && touch reached')
    with socket.create_server(str(bus), family=socket.AF_UNIX):
        world.ask("hi", "claude", access="write")
    assert (world.project / "reached").exists() == has_helper


def run_command(world, command):
    argv = [sys.executable, ROOT / "tests/support/confined_run.py", "-", command]
    return subprocess.run(argv, env=world.env, cwd=world.project, capture_output=True, text=True, check=True).stdout


def test_a_command_has_its_toolchain_a_cache_and_a_loopback_of_its_own(world):
    tool = write(world.user_home / ".nvm/bin/tool", '#!/bin/sh\necho x > "${XDG_CACHE_HOME:-$HOME/.cache}/tool"')
    tool.chmod(0o755)
    (world.user_home / ".cache").mkdir()
    world.env["PATH"] += f":{tool.parent}"
    serve = "import socket as s; a = s.create_server(('127.0.0.1', 0)); s.create_connection(a.getsockname())"
    assert "both work" in run_command(world, f'tool && {sys.executable} -c "{serve}" && echo both work')
    assert list((world.user_home / ".cache").iterdir()) == []


def test_only_the_users_config_widens_the_wall_around_commands(world):
    world.env["WANTED"] = "passed on"
    (world.user_home / "data").mkdir()
    wider = '[commands]\nwritable = ["~/data"]\nenv = ["WANTED"]'
    write(world.project / ".parley/config.toml", wider)
    command = 'touch ~/data/made && echo "$WANTED"'
    assert "passed on" not in run_command(world, command)
    world.configure(wider)
    assert "passed on" in run_command(world, command)
