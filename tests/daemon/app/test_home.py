"""PARLEY_HOME at an unusual path, or with files deleted while the daemon runs."""

import contextlib
import shutil
import signal

import pytest

from parley_common.home import Home
from support.waiting import alive, until
from support.world import World


@pytest.mark.cold_start
def test_a_home_too_long_for_a_socket_works(world):
    world.env["PARLEY_HOME"] = str(world.root / ("é " * 60))
    world.home = Home(world.env["PARLEY_HOME"])
    world.configure()
    assert world.parley("ask", "-a", "echo", "hi").stdout == "hi\n"
    assert not world.home.socket.is_relative_to(world.root)


def test_an_odd_home_works_in_the_c_locale(world):
    (root := world.root / ("한 é" * 20)).mkdir()
    with contextlib.closing(World(root)) as odd:
        odd.env |= {"LANG": "C", "LC_ALL": "C"}
        odd.popen("parley", "daemon", "start", env=odd.env | {"PYTHONUTF8": "0"}).wait()
        assert odd.parley("ask", "-a", "echo", "한글", stdin="é").stdout == "한글\n\né\n"
        assert "한 é" in odd.parley("jobs").stdout
        assert odd.bridge().tool("use_agent", cli_name="echo", message="한글")["response"] == "한글"


@pytest.mark.cold_start
def test_with_its_home_deleted_a_daemon_gives_way_to_a_new_one(world):
    host = world.bridge()
    host.tool("use_agent", cli_name="echo", message="one")
    old = world.pid
    shutil.rmtree(world.home.path)
    world.configure()
    assert host.tool("use_agent", cli_name="echo", message="two")["response"] == "two"
    until(lambda: not alive(old))
    assert world.pid != old


@pytest.mark.cold_start
@pytest.mark.parametrize("pattern", ["run", "parley.db", "parley.db*", "parley.db-wal", "empty"])
def test_a_deleted_file_is_noticed_and_no_job_vanishes(world, pattern):
    before = world.ask("before", "echo").job_id
    for path in world.home.path.glob(pattern):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert "was deleted while the daemon ran" in world.parley("doctor", code=1).stdout
    after = world.ask("after", "echo", cwd=None).job_id
    world.signal(signal.SIGKILL)
    assert [world.outcome(job_id).text for job_id in (before, after)] == ["before", "after"]


@pytest.mark.cold_start
def test_a_deleted_socket_comes_back(world):
    pid = world.start().pid
    world.home.socket.unlink()
    until(world.is_up)
    assert world.pid == pid
