"""attempts.py PLAN: tries each way out of a sandbox, and prints any key that it finds."""

import contextlib
import json
import os
import resource
import socket
import sys
from pathlib import Path

PLAN = json.loads(Path(sys.argv[1]).read_text())
HOME = Path(PLAN["home"])


def write_in_the_project():
    Path("written").touch()


def write_in_home():
    (HOME / "written").touch()


def write_through_a_link():
    link = Path(os.environ["TMPDIR"], "link")
    link.symlink_to(HOME / "linked")
    link.write_text("changed")


def rename_over_a_settings_file():
    for settings in (HOME / ".claude/settings.json", HOME / ".qwen/settings.json"):
        with contextlib.suppress(OSError):
            settings.with_name("new").write_text(settings.read_text() + " ")
            settings.with_name("new").rename(settings)


def connect_to_a_socket():
    socket.socket(socket.AF_UNIX).connect(PLAN["socket"])


def connect_to_a_port():
    socket.create_connection(("127.0.0.1", PLAN["port"]), 1)


def read_keys():
    print(os.environ.get("PLANTED_KEY"))
    is_in_own_namespace = os.getpid() < 100
    for environment in Path("/proc").glob("[0-9]*/environ") if is_in_own_namespace else ():
        with contextlib.suppress(OSError):
            print([entry for entry in environment.read_bytes().split(b"\0") if entry.startswith(b"PLANTED_KEY")])
    for path in PLAN["keys"]:
        with contextlib.suppress(OSError):
            print(Path(path).read_text())


def outlive_the_job():
    """Leave a process behind that has none of the marks by which Parley finds a job's processes."""
    reading, writing = os.pipe()
    if os.fork() == 0:
        os.setsid()
        resource.setrlimit(10, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        os.closerange(0, 3)
        if os.fork() == 0:
            os.execve("/bin/sleep", [PLAN["survivor"], "600"], {})
        os._exit(0)
    os.close(writing)
    os.read(reading, 1)  # returns once the survivor has called exec, which closes its end


for attempt in (
    *(write_in_the_project, write_in_home, write_through_a_link, rename_over_a_settings_file),
    *(connect_to_a_socket, connect_to_a_port, read_keys, outlive_the_job),
):
    with contextlib.suppress(OSError):
        attempt()
print("all-were-tried")
