"""The Stop hook of `parley install claude-code --verify`."""

import json
import time
from datetime import UTC, datetime

import pytest

from support.repository import commit, git
from support.waiting import until
from support.world import write

pytestmark = pytest.mark.sandbox


@pytest.fixture(autouse=True)
def _passing_project(world, shell_agents, project):
    commit(project, {"value": "right\n"})
    configure(world)
    world.start()


def configure(world, settings="", check="sh test.sh"):
    world.configure(f'{settings}\n[projects."{world.project}"]\ncheck = "{check}"')


def begin_turn(world):
    """Write a prompt to the transcript, and wait until a file that is written counts as later than it."""
    now = time.time()
    stamp = datetime.fromtimestamp(now, UTC).isoformat()
    entry = {"type": "user", "message": {"content": "Go on."}, "timestamp": stamp}
    until(lambda: write(world.root / "transcript", entry).stat().st_ctime > now)


def stop(world, **more):
    event = {"cwd": str(world.project), "transcript_path": str(world.root / "transcript"), **more}
    done = world.parley("hook", "verify", stdin=json.dumps(event))
    assert done.stderr == ""
    return json.loads(done.stdout or "{}")


def turn(world, value):
    begin_turn(world)
    write(world.project / "value", value)
    return stop(world)


def verifications(world):
    return [job.status for job in world.client().jobs().jobs]


def test_claude_is_told_once_for_each_state_of_the_tree(world):
    reply = turn(world, "wrong\n")
    assert reply["decision"] == "block"
    assert reply["reason"].endswith(
        "\n\n> Broken: The check fails with this change, and did not before.\n>   broken         sh test.sh"
    )
    assert stop(world) == {}
    assert turn(world, "still right\n") == {}
    assert turn(world, "wrong\n") == {}
    assert verifications(world) == ["completed", "completed"]


def test_a_weakened_check_is_told_too(world, project):
    write(project / "test.sh", "true\n")
    assert "> Weakened: " in turn(world, "wrong\n")["reason"]


def test_what_the_turn_has_committed_is_verified(world, project):
    base = git(project, "rev-parse", "HEAD")
    until(lambda: time.time() >= int(git(project, "log", "-1", "--format=%ct")) + 1)  # a reflog has whole seconds
    begin_turn(world)
    commit(project, {"value": "wrong\n"})
    commit(project, {"notes": ""})
    assert f"`parley verify --base {base[:12]}`" in stop(world)["reason"]


def test_a_turn_that_only_takes_an_edit_back_is_verified(world, project):
    commit(project, {"test.sh": "grep right value || grep right other\n", "other": ""})
    write(project / "other", "right\n")
    write(project / "value", "wrong\n")
    begin_turn(world)
    assert stop(world) == {}
    assert verifications(world) == [], "those were the user's own edits"
    git(project, "checkout", "other")
    assert stop(world)["decision"] == "block"


def test_nothing_runs_once_claude_was_sent_back_in_an_agent_of_parleys_or_without_a_check(world, project):
    write(project / "value", "wrong\n")
    assert stop(world, stop_hook_active=True) == {}
    world.env["PARLEY_DEPTH"] = "1"
    assert stop(world) == {}
    del world.env["PARLEY_DEPTH"]
    world.configure(f'[projects."{project}"]\nagents = []\n[projects."{project.parent}"]\ncheck = "false"')
    assert stop(world) == {}
    assert verifications(world) == []
    configure(world)
    assert stop(world)["decision"] == "block"


def test_a_slow_check_is_cancelled_and_the_user_is_told(world):
    configure(world, "verify_hook_seconds = 1", check="sleep 600")
    reply = turn(world, "wrong\n")
    assert list(reply) == ["systemMessage"]
    assert "The tests took more than 1 s." in reply["systemMessage"]
    until(lambda: verifications(world) == ["cancelled"])


def test_a_repositorys_own_config_runs_no_command(world, project):
    ran = world.root / "ran"
    commit(project, {".gitattributes": "data filter=a=b\n", "data": "old"})
    write(project / "data", "new")
    git(project, "config", "core.fsmonitor", f"echo monitor >> {ran}; false")
    git(project, "config", "filter.a=b.clean", f"echo filter >> {ran}; cat")
    assert turn(world, "wrong\n")["decision"] == "block"
    assert not ran.exists()
    git(project, "status")
    assert set(ran.read_text().split()) == {"monitor", "filter"}
