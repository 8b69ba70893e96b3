"""Agents and checks work where the machine has links through /run, or volumes in HOME."""

import pytest

from support.repository import state_of
from support.sandboxes import MOUNTING, use
from support.shell_agents import SHELL_AGENT
from support.system_files import make_etc, with_mounts
from support.world import write

pytestmark = [
    pytest.mark.sandbox,
    pytest.mark.usefixtures("shell_agents", "project"),
    pytest.mark.parametrize("sandbox", MOUNTING),
]


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def seen_by_agent_and_check(delegate, command, **options):
    """Return what the command prints in an agent's sandbox, and in a check's."""
    (candidate,) = delegate(f"$ {command}; echo right > value", check=command, **options).candidates
    assert candidate.error is None
    return candidate.summary.removesuffix("Fixed it.\n"), candidate.check.output


def test_a_path_entry_may_lead_through_run_as_fnms_does(world, delegate, sandbox):
    use(world, sandbox)
    manager = world.user_home / ".local/share/fnm"
    installation = manager / "node-versions/v22/installation"
    write(installation / "bin/managed-agent", SHELL_AGENT).chmod(0o755)
    write(installation / "bin/runtime", "#!/bin/sh\necho the chosen version").chmod(0o755)
    write(world.bin / "runtime", "#!/bin/sh\necho another version").chmod(0o755)
    link(manager / "aliases/default", installation)
    link(world.root / "run/user/1000/fnm_multishells/123", manager / "aliases/default")
    write(world.root / "run/user/1000/beside", "")
    world.env["PATH"] = f"/run/user/1000/fnm_multishells/123/bin:{world.env['PATH']}"
    world.configure("[agents.managed-agent]")
    with_mounts(world, {"/run": world.root / "run"})
    seen = seen_by_agent_and_check(delegate, "runtime; echo /run/user/1000/*", agents=["managed-agent"])
    assert seen == ("the chosen version\n/run/user/1000/fnm_multishells\n",) * 2


def test_resolv_conf_may_lie_behind_two_links(world, delegate, sandbox):
    use(world, sandbox)
    world.configure("[commands]\nnetwork = true")
    etc = make_etc(world, {})
    link(etc / "resolv.conf", "../run/resolvconf/resolv.conf")
    link(world.root / "run/resolvconf/resolv.conf", "/run/NetworkManager/resolv.conf")
    write(world.root / "run/NetworkManager/resolv.conf", "nameserver 127.0.0.1\n")
    with_mounts(world, {"/etc": etc, "/run": world.root / "run"})
    assert seen_by_agent_and_check(delegate, "cat /etc/resolv.conf") == ("nameserver 127.0.0.1\n",) * 2


def test_a_cache_may_be_a_volume(world, delegate, sandbox):
    use(world, sandbox)
    volume = world.root / "volume"
    write(volume / "wheel", "in the volume\n")
    write(world.user_home / ".cache/uv/wheel", "beside it\n")
    write(world.user_home / ".npmrc", "a-secret")
    (world.user_home / ".cache/pip").mkdir()
    before = state_of(volume), state_of(world.user_home / ".cache")
    with_mounts(world, {world.user_home / ".cache/pip": volume})
    written = '"${PIP_CACHE_DIR:-$HOME/.cache/pip}"/new ~/.cache/new'
    command = f"mkdir -p {written} && test ! -e ~/.npmrc && cat ~/.cache/pip/wheel ~/.cache/uv/wheel"
    check = delegate("$ echo right > value", check=command).candidates[0].check
    assert (check.status, check.output) == ("passed", "in the volume\nbeside it\n")
    assert (state_of(volume), state_of(world.user_home / ".cache")) == before
