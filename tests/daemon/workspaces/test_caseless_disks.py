"""Delegating on a disk that ignores case, which FUSE imitates in a mount namespace of the daemon's own."""

import os
import shutil
import subprocess
import sys

import pytest

from project_tools import FOLDER
from support.repository import commit, state_of
from support.shell_agents import install_shell_agents
from support.world import ROOT, SCRIPTS

pytestmark = pytest.mark.toolchain

SCRIPT = """set -e
while [ $# != 0 ]; do
    mkdir -p "$2"
    "$PYTHON" "$PROGRAM" "$1" "$2" & servers="$servers $!"
    until mountpoint -q "$2"; do kill -0 $!; sleep 0.02; done
    shift 2
done
"$PARLEYD" --on-demand </dev/null
echo started
read -r _ || kill -9 $servers
"""


@pytest.fixture
def app(world):
    """The real repository MyApp. The daemon sees it at `disk/MyApp`, and has its copies on such a disk too."""
    if not os.access("/dev/fuse", os.W_OK):
        (pytest.fail if os.environ.get("CI") and not os.getuid() else pytest.skip)("this user cannot use FUSE")
    install_shell_agents(world, "one")
    world.configure('sandbox = "off"\n[projects."' + str(world.root / "disk/MYAPP") + '"]\ncheck = "ls -R"')
    app = world.project / "MyApp"
    app.mkdir()
    commit(app, {"Button.js": "button\n" * 9, "Src/a.js": "a\n", "other": "old\n"})
    subprocess.run(["git", "config", "core.ignorecase", "true"], cwd=app, check=True)
    (world.root / "copies").mkdir()
    world.env["PATH"] += ":/usr/bin:/bin"
    programs = {
        "PYTHON": sys.executable,
        "PROGRAM": ROOT / "tests/support/caseless_disk.py",
        "PARLEYD": SCRIPTS / "parleyd",
    }
    env = world.env | programs | {"FUSE_LIBRARY_PATH": FOLDER / "conda/lib/libfuse3.so.3"}
    namespace = [shutil.which("unshare"), *(["--map-root-user"] if os.getuid() else []), "--mount"]
    mounts = [world.project, world.root / "disk", world.root / "copies", world.home.workspaces]
    command = [*namespace, "/bin/sh", "-c", SCRIPT, "sh", *mounts]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        assert shell.stdout.readline() == "started\n"
        yield app
        world.signal()


def files_of(app):
    paths = (path for path in app.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(app)): path.read_text() for path in paths}


def test_a_folder_typed_in_another_case_is_the_same_project_and_its_checkout_is_not_edited(world, app):
    before = state_of(app)
    typed = world.root / "disk/myapp"
    client = world.client(roots=[typed])
    result = client.delegate(f"$ echo new > other; echo new > {world.root}/disk/MyApp/more", cwd=typed)
    assert state_of(app) == before
    assert [file.path for file in result.candidates[0].files] == ["more", "other"]
    assert result.check_command == "ls -R"
    assert client.delegation("last").job_id == result.job_id


@pytest.mark.parametrize(
    ("command", "renamed"),
    [
        ("mv Button.js b; mv b button.js", {"Button.js": ("button.js", "button\n" * 9)}),
        ("rm Button.js; echo rewritten > button.js", {"Button.js": ("button.js", "rewritten\n")}),
        ("mv Src s; mv s src", {"Src/a.js": ("src/a.js", "a\n")}),
    ],
    ids=["a file", "a file that is rewritten too", "a folder"],
)
def test_a_rename_in_case_alone_is_checked_applied_and_undone(world, app, command, renamed):
    before = files_of(app)
    expected = dict(renamed.get(name, (name, text)) for name, text in before.items())
    client = world.client()
    result = client.delegate(f"$ {command}", cwd=world.root / "disk/MyApp", check="find . -type f | grep -v .git/")
    assert sorted(result.candidates[0].check.output.split()) == sorted(f"./{name}" for name in expected)
    client.apply(result.job_id)
    assert files_of(app) == expected
    client.undo(result.job_id)
    assert files_of(app) == before
