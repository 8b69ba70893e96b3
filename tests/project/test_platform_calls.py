"""In the daemon, only system/ depends on the operating system."""

import ast
import re

import pytest

from support.world import ROOT

DAEMON = ROOT / "daemon/parley_daemon"
# Each of these is a program of its own, in an interpreter that cannot import the daemon's package.
PROGRAMS = {"features/repl/worker.py", "agents/clis/codex/shell_server.py", "agents/clis/local_model.py"}
PLATFORM_NAME = re.compile(
    r"(ctypes|fcntl|grp|platform|psutil|pty|pwd|resource|select|signal|termios)(\..*)?"
    r"|sys\.platform|subprocess\.(Popen|run|call|check_\w+)|asyncio\.create_subprocess_\w+"
    r"|socket\.(AF_UNIX|SO_PEERCRED|LOCAL_\w+)"
    r"|os\.(name|uname|[gs]et(e|re|res)?[ug]id|[gs]et(pgid|pgrp|sid|priority)|kill|killpg|fork|exec\w+|_exit|wait\w*"
    r"|nice|umask|dup2|pidfd_open|sched_\w+|sysconf|getloadavg|f?statvfs|[fl]?chown)"
)
PLATFORM_PATH = re.compile(r"/(proc|sys|dev/fd|Library)(/|$)")


def platform_uses(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=aliases):
                names = [alias.name for alias in aliases]
            case ast.ImportFrom(module=module, names=aliases):
                names = [f"{module}.{alias.name}" for alias in aliases]
            case ast.Attribute(value=ast.Name(id="os" | "sys" | "socket" | "subprocess" | "asyncio" as module)):
                names = [f"{module}.{node.attr}"]
            case ast.Constant(value=str(text)) if PLATFORM_PATH.match(text):
                yield text
                continue
            case _:
                continue
        yield from filter(PLATFORM_NAME.fullmatch, names)


def test_the_daemon_makes_platform_calls_only_in_system():
    files = {path.relative_to(DAEMON).as_posix(): path for path in DAEMON.rglob("*.py")}
    checked = {name: path for name, path in files.items() if not name.startswith("system/") and name not in PROGRAMS}
    assert "server/connection.py" in checked
    assert [(name, use) for name, path in checked.items() for use in platform_uses(path.read_text("utf-8"))] == []


@pytest.mark.parametrize("name", sorted(PROGRAMS))
def test_a_program_that_is_excepted_imports_nothing_of_parleys(name):
    assert not re.search(r"^\s*(from|import) parley", (DAEMON / name).read_text("utf-8"), re.M)


@pytest.mark.parametrize(
    ("source", "uses"),
    [
        ("import fcntl", ["fcntl"]),
        ("from signal import SIGINT", ["signal.SIGINT"]),
        ("from os import getuid, getpid", ["os.getuid"]),
        ("def f(): return sys.platform == 'linux'", ["sys.platform"]),
        ("Path(f'/proc/{pid}/status')", ["/proc/"]),
        ("os.path.join(resource.uri, 'signal')", []),
    ],
)
def test_each_way_to_write_a_platform_call_is_seen(source, uses):
    assert list(platform_uses(source)) == uses
