import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from support import network, real_clis, toolchains
from support.account_stub import AccountStub
from support.model_stub import ModelStub
from support.preloaded import Preloaded
from support.repository import commit
from support.reviewers import CODE
from support.shell_agents import install_shell_agents
from support.world import World, write

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--online", action="store_true", help="run the tests that need the network, and only those")
    parser.addoption("--write-matrix", action="store_true", help="write the docs' tables of results")


def pytest_configure(config):
    # A shell starts a background job with SIGINT ignored, which the children that get a Ctrl-C would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    is_worker = hasattr(config, "workerinput")
    config.loopback_only = not config.option.online and not is_worker and network.keep_to_loopback()
    if is_worker and not config.option.online and os.getuid() == 0:
        network.keep_to_loopback()  # a sandbox covers every socket of its network, and so would cover other workers'


def pytest_report_header(config):
    return f"network: {'loopback only' if config.loopback_only else 'not restricted'}"


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if bool(item.get_closest_marker("online")) == config.option.online]


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_cli") and not real_clis.installed():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("the real AI CLIs are not installed: scripts/test.py needs npm and Node 22+ for that")
    if item.get_closest_marker("sandbox") and not (real_clis.TOOLS / "installed-sandboxes").exists():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("the sandboxes are not installed: scripts/test.py needs Linux, npm and micromamba for that")
    if item.get_closest_marker("toolchain") and not toolchains.installed():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("the toolchains are not installed: run scripts/test.py with --toolchains")


@pytest.fixture
def without_sandbox(world):
    """Turn the sandbox off, to test what must hold on a machine that has none."""
    world.always_configured = 'sandbox = "off"\n'
    world.configure()


@pytest.fixture(scope="session")
def preloaded():
    with contextlib.closing(Preloaded()) as process:
        yield process


@pytest.fixture
def world(request, preloaded):
    is_cold = any(map(request.node.get_closest_marker, ("cold_start", "real_cli", "online")))
    with tempfile.TemporaryDirectory(prefix="parley-") as root:  # pytest's own paths are too long for a socket
        world = World(Path(root), None if is_cold else preloaded)
        yield world
        world.close()


@pytest.fixture
def stub(world):
    """Start a model stub, and point the world's real CLIs at it."""
    with ModelStub() as stub:
        real_clis.connect(world, stub.url)
        yield stub


@pytest.fixture
def accounts(world):
    """Start a model stub, and give each real CLI a subscription log-in to it in place of a key."""
    with AccountStub() as stub:
        real_clis.connect(world, stub.url)
        stub.log_in(world)
        yield stub


@pytest.fixture
def shell_agents(world):
    """Install bubblewrap and three shell agents: `one`, which is the default, `two` and `three`."""
    real_clis.use_sandbox(world, "bubblewrap")
    install_shell_agents(world, "one", "two", "three")


@pytest.fixture
def project(world):
    """A repository whose check, `sh test.sh`, passes once the file `value` holds "right"."""
    commit(world.project, {"value": "wrong\n", "test.sh": "grep right value\n", ".gitignore": ".env\nnode_modules\n"})
    return world.project


@pytest.fixture
def delegate(world, shell_agents):
    """A function that delegates a task in the world's project to the shell agents, and returns the result."""
    return lambda task, **options: world.client().delegate(task, **{"cwd": world.project, **options})


@pytest.fixture
def git(world):
    """A function that runs git in a repository whose app.py has uncommitted changes to review."""

    def git(*arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        subprocess.run(command, cwd=world.project, env=world.env, check=True)

    (world.bin / "git").symlink_to(shutil.which("git"))
    git("init", "-b", "main")
    write(world.project / "app.py", "import os\n")
    git("add", ".")
    git("commit", "-m", "first")
    write(world.project / "app.py", CODE)
    return git
