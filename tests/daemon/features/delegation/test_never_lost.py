"""An agent's work becomes a patch that git takes, whatever happens to the repository meanwhile."""

import contextlib
import shutil
import subprocess
import sys

import pytest

from parley import ParleyError
from support.database import sql
from support.repository import commit, files_of, git
from support.waiting import until
from support.world import write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents")]

WRITER = """
import itertools, sqlite3
database = sqlite3.connect("dev.db", isolation_level=None)
database.execute("PRAGMA synchronous = OFF")
database.execute("CREATE TABLE t AS SELECT randomblob(3000000) AS data")
print(flush=True)
while True:
    database.execute("UPDATE t SET data = randomblob(3000000)")
"""


@contextlib.contextmanager
def agent_at_work(world, delegate, edit="echo right > value"):
    """Yield a delegation whose agent has made its edit, and goes on only when the block ends."""
    go = world.user_home / "go"
    task = f"$ {edit}; while [ ! -e {go} ]; do sleep 0.02; done"
    result = delegate(task, detach=True)
    client = world.client()
    until(lambda: client.diff(result.job_id))
    yield result
    go.touch()
    client.job(result.job_id, wait=60)


def move(project):
    project.rename(project.with_name("moved"))


def prune(project):
    git(project, "checkout", "-q", "--orphan", "other")
    git(project, "rm", "-rfq", ".")
    commit(project, {"other": "x"})
    git(project, "branch", "-D", "main")
    git(project, "reflog", "expire", "--expire=now", "--all")
    git(project, "gc", "-q", "--prune=now")


@pytest.mark.parametrize("mishap", [move, prune])
@pytest.mark.parametrize("objects", ["loose", "packed", "shared"])
def test_the_patch_outlasts_the_repository(world, project, delegate, mishap, objects):
    if objects == "packed":
        git(project, "gc", "-q")
    if objects == "shared":  # these are copied, as on another disk
        project.rename(world.root / "source")
        git(world.root, "clone", "-q", "--shared", "source", project)
    with agent_at_work(world, delegate) as started:
        mishap(project)
        shutil.rmtree(world.root / "source", ignore_errors=True)
    client = world.client()
    assert client.delegation(started.job_id).best
    assert client.diff(started.job_id).endswith("-wrong\n+right\n")


def test_a_patch_that_could_not_be_stored_is_not_called_empty_and_is_stored_later(world, project, delegate):
    with agent_at_work(world, delegate) as started:
        job_id = started.candidates[0].job_id
        obstacle = write(world.home.patches / f"{job_id}.edits" / "file", "").parent
    client = world.client()
    for action in (client.diff, client.apply):
        with pytest.raises(ParleyError, match=f"The edits in .*{job_id}/files could not be stored"):
            action(job_id)
    shutil.rmtree(obstacle)
    assert client.apply(job_id).files == ["value"]
    assert world.job_files() == []


def test_an_untracked_database_that_is_in_use_fails_no_delegation(project, delegate):
    with subprocess.Popen([sys.executable, "-c", WRITER], cwd=project, stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            results = [delegate("$ test -s dev.db && echo right > value") for _ in range(4)]
        finally:
            writer.kill()
    assert [[file.path for file in each.candidates[0].files] for each in results] == [["value"]] * 4


@pytest.mark.parametrize(
    ("before", "after", "place"),
    [
        ("git switch -qc fix", "git commit -qm fix; git switch -q main", "on the branch fix"),
        ("git switch -q --detach", "git commit -qm fix; git switch -q main", "in a commit on no branch"),
        ("true", "git stash -q", "in a stash"),
    ],
)
def test_work_that_an_agent_leaves_aside_is_its_patch(project, delegate, before, after, place):
    write(project / "uncommitted", "mine\n")
    result = delegate(f"$ {before}; echo right > value; echo new > new; git add -A; {after}", check="sh test.sh")
    assert [file.path for file in result.candidates[0].files] == ["new", "value"]
    assert result.warnings == [f"{result.best}: The agent left its work {place}, so the patch is taken from there."]


def test_a_branch_that_an_agent_gave_up_for_other_edits_is_named(project, delegate):
    result = delegate("$ git switch -qc try; echo x > value; git commit -qam try; git switch -q main; echo y > value")
    assert result.warnings == [
        f"{result.best}: The agent left other work on the branch try, which is not in the patch."
    ]


def test_commits_that_are_in_the_files_and_the_users_own_branches_need_no_word(project, delegate):
    git(project, "switch", "-qc", "mine")
    commit(project, {"value": "mine\n"})
    git(project, "switch", "-q", "main")
    task = "$ git switch -q mine; git switch -qc fix main; echo x > value; git commit -qam fix; echo right > value"
    result = delegate(task, check="sh test.sh")
    assert result.best
    assert result.warnings == []


@pytest.mark.parametrize(
    ("attributes", "data", "edit"),
    [
        ("* text working-tree-encoding=UTF-16LE", "one\n".encode("utf-16-le"), r"printf 't\000\n\000' >> file"),
        ("* text=auto", "one\r\n".encode("utf-16"), r"printf 't\000\r\000\n\000' >> file"),
        ("* text eol=crlf", b"caf\xe9\r\n", r"printf 'th\351\r\n' >> file"),
        ("* text eol=crlf", b"cafe\r\n", r"printf 'th\351\r\n' >> file"),
        ("* text eol=crlf", b"cafe\r\n", r"printf 'tea\r\n' >> file"),
        ("", b"x\n", "mv link other; mkdir link; echo new > link/inner"),
        ("", b"x\n", "rm link; mkdir link; echo new > link/inner"),
        ("", b"x\n", "mv file other; mkdir file; echo new > file/inner"),
    ],
)
def test_git_apply_gives_what_parley_gives(world, project, delegate, attributes, data, edit):
    (project / "file").write_bytes(data)
    (project / "link").symlink_to("folder")
    commit(project, {".gitattributes": attributes.replace("*", "file"), "folder/inner": "x\n"})
    control = shutil.copytree(project, world.root / "control", symlinks=True)
    result = delegate(f"$ {edit}")
    client = world.client()
    git(control, "apply", stdin=client.diff(result.job_id).encode())
    assert client.apply(result.job_id).files
    assert files_of(project) == files_of(control)


def test_a_large_patch_that_was_never_applied_pushes_out_no_other_job(world, project, delegate):
    older = delegate("$ echo older > older").job_id
    large = delegate("$ /usr/bin/head -c 4000000 /dev/urandom > large").job_id
    newer = delegate("$ echo newer > newer").job_id
    for job_id in (older, newer):
        world.client().apply(job_id)
    expired = delegate("$ true").job_id
    world.signal()
    world.configure("max_store_mb = 3")
    sql(world.home.database, "UPDATE jobs SET ended = ended - 3600")
    sql(world.home.database, f"UPDATE jobs SET ended = 1 WHERE id = '{expired}'")
    client = world.client()
    until(lambda: expired not in [job.job_id for job in client.jobs().jobs])
    assert [client.undo(job_id).files for job_id in (older, newer)] == [["older"], ["newer"]]
    assert client.apply(large).files == ["large"]
