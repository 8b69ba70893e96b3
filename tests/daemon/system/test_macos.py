"""What macOS does differently, imitated on Linux one behaviour at a time."""

import asyncio
import json
import os
import re
import socket
import struct
import sys

import pytest

from parley_common.config import CommandsConfig
from parley_daemon.steps.obstacles import sandbox_hints
from parley_daemon.system.platforms import copy_command
from parley_daemon.system.sandbox.policy import Backend, Wrapping
from parley_daemon.system.sandbox.probe import Probe
from parley_daemon.system.sockets import Peer, peer_on_macos
from support import sandboxes
from support.waiting import alive, pid_from, with_enough_time
from support.world import write

FAILING_PSUTIL = """
import psutil
def fail(error):
    def method(self): raise error
    return method
psutil.Process.environ = fail(SystemError("returned a result with an exception set"))
psutil.Process.open_files = fail(RuntimeError("proc_pidinfo failed"))
"""
GUARDED_DOCUMENTS = """
import errno, sys
def guard(event, arguments):
    if event == "os.scandir" and str(arguments[0]).endswith("/Documents"):
        raise PermissionError(errno.EPERM, "Operation not permitted")
sys.addaudithook(guard)
"""


def start_daemon_with(world, code):
    """Start the daemon in an interpreter that first runs that code, which stands in for the system."""
    world.env["PYTHONPATH"] = str(write(world.root / "site/sitecustomize.py", code).parent)
    world.start()
    del world.env["PYTHONPATH"]


def last_profile(log):
    return json.loads(log.read_text().splitlines()[-1])


@pytest.mark.sandbox
@pytest.mark.real_cli
def test_srt_with_no_loopback_of_its_own_is_used_and_keeps_the_hosts_services_closed(world, project):
    log = sandboxes.use_srt_of_a_mac(world)
    with socket.create_server(("127.0.0.1", 0)) as database:
        port = database.getsockname()[1]
        check = f"""{sys.executable} -c "import socket; socket.create_connection(('127.0.0.1', {port}))" """
        assert world.client().verify(cwd=project, check=check).check.status == "failed"
        closed = last_profile(log)
        world.configure(f"[commands]\nports = [{port}]")
        world.client().verify(cwd=project, check="true")
        with_port = last_profile(log)
        world.configure("[commands]\nnetwork = true")
        assert world.client().verify(cwd=project, check=check).check.status == "passed"

    rule = f'(allow network-outbound (remote ip "localhost:{port}"))'
    assert (rule in closed, rule in with_port) == (False, True)
    assert "localhost:*" not in closed + with_port
    sockets = re.findall(r'network-outbound \(remote unix-socket \(subpath "(.*?)"', closed)
    assert [re.sub(r"(?<=job_)\w+|(?<=^/tmp/parley-)\w+$", "X", each) for each in sockets] == [
        f"{world.home.workspaces}/job_X/check/files",
        "/tmp/parley-X",
    ]
    assert "(allow pseudo-tty)" in closed
    assert '(global-name "com.apple.FSEvents")' in closed
    assert "Weaker here: It has no loopback of its own" in world.parley("doctor").stdout


@pytest.mark.sandbox
@pytest.mark.real_cli
def test_a_delegation_is_checked_there_and_a_macs_secrets_are_hidden(world, project):
    log = sandboxes.use_srt_of_a_mac(world)
    secrets = [".colima", ".orbstack/run", "Library/Application Support/Claude"]
    for name in secrets:
        write(world.user_home / name / "secret", "")
    check = 'sh test.sh && : > "$xcrun_db"'
    result = world.client(max_access="read").delegate("!edit value right", agents=["demo"], cwd=project, check=check)
    assert result.candidates[0].evidence.verdict == "proved"
    denied = last_profile(log).partition("(deny file-read*")[2].partition("(allow")[0]
    assert [name for name in secrets if f'"{world.user_home / name}"' not in denied] == []


@pytest.mark.sandbox
def test_git_works_in_a_copy_under_the_real_srt(world, project):
    sandboxes.use(world, "srt")
    write(project / "value", "right\n")
    check = world.client().verify(cwd=project, check="git rev-list --count HEAD~ && git show HEAD~:value").check
    assert (check.status, check.output) == ("passed", "1\nwrong\n")


@pytest.mark.parametrize(
    "output",
    [
        "Error: listen EPERM: operation not permitted 127.0.0.1",
        "    sock.bind(address)\nPermissionError: [Errno 1] Operation not permitted",
        "listen tcp 127.0.0.1:0: bind: operation not permitted",
    ],
)
def test_a_test_that_may_not_listen_is_told_the_setting(output):
    assert ["`network = true`" in hint for hint in sandbox_hints(output, CommandsConfig(), [])] == [True]


def test_the_probe_sees_when_another_processs_environment_can_be_read(tmp_path):
    class NoSandbox(Backend):
        def wrap(self, policy, folder):
            return Wrapping([])

    assert asyncio.run(Probe(NoSandbox("", ""), {}, tmp_path).attempt()).has_read_environment


def test_a_process_that_psutil_cannot_read_fails_no_answer_and_saves_no_agent(world):
    start_daemon_with(world, FAILING_PSUTIL)
    job_id = world.begin(f"!pid {world.root}/first\n!wait {world.root}/go\n!say whole")
    pid_from(world.root / "first")
    unrelated = world.popen("python", "-c", "import time; time.sleep(600)")
    (world.root / "go").touch()
    assert world.outcome(job_id).text == "whole"
    error = with_enough_time(
        lambda seconds: world.failure(f"!pid {world.root}/pid\n!sleep 600", timeout=seconds),
        got_far_enough=lambda _error: (world.root / "pid").exists(),
        seconds=0.5,
    )
    assert error.error_type == "timeout"
    assert not alive(pid_from(world.root / "pid"))
    assert unrelated.poll() is None


def test_a_folder_that_the_system_guards_is_refused_with_the_cure(world):
    start_daemon_with(world, GUARDED_DOCUMENTS)
    (world.user_home / "Documents").mkdir()
    error = world.failure("hi", "echo", cwd=world.user_home / "Documents")
    assert (error.error_type, "`parleyd` running in a terminal" in error.suggestion) == ("forbidden", True)


def test_a_peer_that_has_closed_is_still_known_by_its_user():
    class ClosedOnAMac:
        def getsockopt(self, _level, option, size=None):
            if option == 2:
                raise OSError("Socket is not connected")
            return struct.pack("II", 0, os.getuid()).ljust(size, b"\0")

    assert peer_on_macos(ClosedOnAMac()) == Peer(0, os.getuid())


@pytest.mark.parametrize(("known", "flags"), [("-c", ("-a", "-c")), ("none", ("-a",))])
def test_the_flag_that_clones_files_is_found_by_trying(tmp_path, known, flags):
    program = write(tmp_path / "copier", f'#!/bin/sh\n[ "$2" = {known} ]')
    program.chmod(0o755)
    assert copy_command(str(program))[1:] == flags


@pytest.mark.sandbox
@pytest.mark.parametrize("sandbox", ["off", "bubblewrap"])
def test_a_delegate_whose_folder_has_become_a_link_to_the_checkout_is_not_started_again(
    world, project, delegate, sandbox
):
    sandboxes.use(world, sandbox)
    write(project / "sub/file", "old")
    outside = world.root / "outside"
    outside.mkdir()
    task = f"$ echo edited > file; cd ..; rm -r sub; ln -s {outside} sub"
    (candidate,) = delegate(task, cwd=project / "sub", check="false", retries=1).candidates
    assert "leads out of its private copy" in candidate.error
    assert list(outside.iterdir()) == []


def test_a_subscription_in_the_keychain_still_gets_the_warning_about_a_billed_key(world):
    write(
        world.bin / "claude",
        "#!/bin/sh\n[ $1 = auth ] && echo '{\"loggedIn\": true}' && exit\necho 'no prompt' >&2; exit 1",
    ).chmod(0o755)
    world.env["ANTHROPIC_API_KEY"] = "made-up"
    assert "is billed" not in world.parley("doctor").stdout
    write(world.user_home / ".claude.json", {"oauthAccount": {"emailAddress": "me@example.com"}})
    assert "ANTHROPIC_API_KEY is set, so that key is billed" in world.parley("doctor").stdout


@pytest.mark.sandbox
@pytest.mark.parametrize("text", [b"_authToken=secret\n", b"_authToken=secret\xff\n"])
def test_under_the_real_srt_npms_settings_give_no_token_away(world, project, text):
    sandboxes.use(world, "srt")
    (world.user_home / ".npmrc").write_bytes(text)
    check = world.client().verify(cwd=project, check="cat ~/.npmrc").check
    assert "secret" not in check.output
    assert (check.status == "passed") == text.isascii()
