"""`parley init`."""

import json
import shutil
import signal
import tomllib

import pytest

from parley import ParleyError
from support.repository import commit, git, state_of
from support.waiting import until
from support.world import write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents", "project")]


@pytest.fixture
def with_make(world):
    """A project whose files suggest `make test`, which passes, and which tries to write in HOME."""
    if not shutil.which("make"):
        pytest.skip("make is not installed")
    if not (world.bin / "make").exists():
        (world.bin / "make").symlink_to(shutil.which("make"))
    commit(world.project, {"Makefile": "test:\n\t-echo > ~/escaped\n\techo > built\n", "src/a.c": ""})


def tables(world):
    return tomllib.loads(world.home.config.read_text()).get("projects", {})


def init(world, *arguments, code=0):
    return json.loads(world.parley("init", "--json", *arguments, code=code).stdout)


def init_in(world, folder, **params):
    return world.client().call("delegation.init", {"cwd": str(folder), **params})


@pytest.mark.usefixtures("with_make")
def test_a_proposal_is_tried_in_the_sandbox_saved_and_then_used(world, delegate):
    checkout = state_of(world.project)
    config = world.home.config.read_text()
    table = f'[projects."{world.project}"]'
    assert world.parley("init").stdout == (
        f'{table}\ncheck = "make test"\n\n'
        f"`make test` passes on a copy of the checkout. It is now the check of {table} in {world.home.config}.\n"
    )
    assert world.home.config.read_text() == f'{config.rstrip()}\n\n{table}\ncheck = "make test"\n'
    assert state_of(world.project) == checkout
    assert not (world.user_home / "escaped").exists()
    assert not init(world)["written"]
    assert delegate("$ touch made").check_command == "make test"
    until(lambda: not world.job_files())


@pytest.mark.usefixtures("with_make")
def test_from_a_worktrees_sub_folder_the_table_is_the_main_worktrees(world):
    git(world.project, "worktree", "add", "-q", world.root / "linked")
    assert init_in(world, world.root / "linked/src")["written"]
    assert tables(world) == {str(world.project): {"check": "make test"}}


@pytest.mark.usefixtures("with_make")
def test_with_no_sandbox_only_a_check_that_the_user_gave_is_run(world):
    world.configure('sandbox = "off"')
    assert "parley init --check 'make test'" in world.parley("init", code=1).stderr
    assert not (world.user_home / "escaped").exists()
    assert init(world, "--check", "make test")["written"]


def test_a_dry_run_tries_the_check_and_writes_nothing(world):
    result = init(world, "--check", "true", "--dry-run")
    assert (result["check"]["status"], result["written"], tables(world)) == ("passed", False, {})


def test_a_failing_check_is_shown_and_saved(world):
    done = world.parley("init", "--check", "echo 1 test failed; exit 3", code=1)
    assert "1 test failed" in done.stderr
    assert "with exit code 3" in done.stdout
    assert tables(world) == {str(world.project): {"check": "echo 1 test failed; exit 3"}}


def test_a_check_that_cannot_run_is_not_saved(world):
    assert "`pytets -q` could not be run" in world.parley("init", "--check", "pytets -q", code=1).stdout
    assert tables(world) == {}


def test_with_nothing_to_propose_it_asks_for_the_command(world):
    assert "parley init --check COMMAND" in world.parley("init", code=1).stderr


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("old", ["", 'check = "false"\n'])
def test_an_existing_table_keeps_its_place_its_keys_and_its_comments(world, old, newline):
    world.env["RUN_SLOW"] = "1"
    text = f"# mine\n[ projects.'{world.project}/' ] # shop\n{{}}env = ['RUN_SLOW'] # slow\n\n# next\n[commands]\n"
    world.home.config.write_text(text.format(old), newline=newline)
    init(world, "--check", "test $RUN_SLOW")
    assert world.home.config.read_bytes().decode() == text.format('check = "test $RUN_SLOW"\n').replace("\n", newline)


def test_a_table_that_cannot_be_edited_safely_is_left_alone(world):
    text = f'projects = {{"{world.project}" = {{network = false}}}}\n'
    write(world.home.config, text)
    assert "Edit it by hand" in world.parley("init", "--check", "true", code=1).stderr
    assert world.home.config.read_text() == text


def test_a_new_table_keeps_the_settings_of_the_one_above(world):
    shop = world.user_home / 'code/한 "shop".v2'
    commit(shop, {"a": ""})
    world.configure('[commands]\nnetwork = true\n[projects."~/code"]\nnetwork = false\ncheck = "false"')
    init_in(world, shop, check="true")
    assert tables(world)['~/code/한 "shop".v2'] == {"check": "true", "network": False}


def test_a_broken_table_must_be_mended_first(world):
    world.configure(f'[projects."{world.project}"]\nnetwrok = false')
    assert "Did you mean 'network'?" in world.parley("init", "--check", "true", code=1).stderr


@pytest.mark.parametrize("limit", ["max_access", "roots"])
def test_a_limited_session_can_neither_start_nor_resume_it(world, limit):
    world.configure('max_access = "write"\nextra_tools = ["add_agent", "execute_code", "registry"]')
    world.start()
    command = world.popen("parley", "init", "--check", "sleep 600")
    until(lambda: ["sleep", "600"] in world.command_lines().values())
    command.send_signal(signal.SIGINT)
    job = world.outcome(world.client().jobs().jobs[0].job_id)
    assert (command.wait(), job.kind, job.status) == (130, "init", "cancelled")

    client = world.client(**{limit: {"max_access": "read", "roots": [world.project]}[limit]})
    with pytest.raises(ParleyError, match="may not write a project's table"):
        client.call("delegation.init", {"cwd": str(world.project), "check": "true"})
    with pytest.raises(ParleyError, match="may not write a project's table"):
        client.resume(job.job_id)
    assert tables(world) == {}


def test_a_cancelled_one_can_be_resumed(world):
    world.configure('[commands]\nenv = ["PAUSE"]')
    world.start()
    command = world.popen("parley", "init", "--check", "sleep ${PAUSE:-0}", env=world.env | {"PAUSE": "600"})
    until(lambda: ["sleep", "600"] in world.command_lines().values())
    command.send_signal(signal.SIGINT)
    job = world.outcome(world.client().jobs().jobs[0].job_id)
    assert "It is now the check" in world.parley("jobs", "resume", job.job_id).stdout
    assert tables(world) == {str(world.project): {"check": "sleep ${PAUSE:-0}"}}
