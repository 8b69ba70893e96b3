"""The ways to look at a patch and to take it: a branch, a part, conflict markers, short names, and a host that asks."""

import json

import pytest

from parley import ParleyError
from support.peers import META
from support.repository import commit, files_of, git, state_of
from support.waiting import until
from support.world import write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents", "project")]


def log_of(project, branch):
    """Return the subject and the files of each commit that the branch has and main has not, the oldest first."""
    commits = git(project, "rev-list", "--reverse", f"main..{branch}").split()
    return [git(project, "show", "--format=%s", "--name-status", each).split("\n\n") for each in commits]


def test_a_branch_has_the_patch_as_one_commit_and_nothing_else_changes(world, project, delegate):
    commit(project, {".gitattributes": "*.bat text eol=crlf\n", "run.bat": "one\r\n", "old": "moved\n"})
    git(project, "config", "user.name", "The User")
    git(project, "config", "user.email", "user@example.com")
    write(project / ".git/hooks/reference-transaction", "#!/bin/sh\nexit 1\n").chmod(0o755)
    result = delegate("Mend it\n$ printf 'two\\r\\n' >> run.bat; mv old new; rm value; chmod +x test.sh")
    write(project / "value", "edited since\n")
    before = state_of(project)
    shown = world.parley("jobs", "branch", "last", "fix/it").stdout
    assert shown == f"Made the branch fix/it, with the patch of {result.best} as its last commit.\n"
    [(subject, files)] = log_of(project, "fix/it")
    assert subject.startswith("Mend it")
    assert files == "R100\told\tnew\nM\trun.bat\nM\ttest.sh\nD\tvalue\n"
    assert git(project, "show", "fix/it:run.bat") == "one\ntwo\n"
    assert git(project, "log", "-1", "--format=%an", "fix/it") == "The User\n"
    after = state_of(project)
    assert {path: after[path] for path in before} == before
    assert all(path.startswith((".git/objects/", ".git/refs/heads/", ".git/logs/")) for path in after.keys() - before)
    assert "already" in world.parley("jobs", "branch", "last", "fix/it", code=1).stderr
    assert "cannot be the name" in world.parley("jobs", "branch", "last", "a..b", code=1).stderr


def test_uncommitted_work_is_a_commit_of_its_own_as_it_was_when_the_job_began(world, project, delegate):
    write(project / "value", "mine\n")
    write(project / "helper", "mine\n")
    (project / "test.sh").rename(project / "check.sh")
    result = delegate("$ echo right >> value")
    world.client().apply(result.job_id)
    write(project / "helper", "later\n")
    shown = world.parley("jobs", "branch", "one").stdout
    assert shown.endswith("That is a commit of its own:\n  check.sh\n  helper\n  test.sh\n  value\n")
    branch = f"parley/{result.best[4:12]}"
    assert [files for _, files in log_of(project, branch)] == [
        "R100\ttest.sh\tcheck.sh\nA\thelper\nM\tvalue\n",
        "M\tvalue\n",
    ]
    assert git(project, "show", f"{branch}:helper", f"{branch}:value") == "mine\nmine\nright\n"


def test_a_branch_keeps_submodules_and_what_a_sparse_checkout_leaves_out(world, project, delegate):
    commit(world.root / "library", {"code": "x\n"})
    git(project, "submodule", "add", "-q", world.root / "library", "library")
    commit(project, {"far/file": "x\n"})
    git(project, "sparse-checkout", "set", "--skip-checks", "library")
    client = world.client()
    made = client.branch(delegate("$ echo right > value").job_id)
    assert [files for _, files in log_of(project, made.name)] == ["M\tvalue\n"]
    with pytest.raises(ParleyError, match="in the submodule library"):
        client.branch(delegate("$ echo y > library/code").job_id)


def test_a_branch_before_the_first_commit_and_for_a_patch_of_an_older_release(world, project, delegate):
    client = world.client()
    result = delegate("$ echo right > value")
    (world.home.patches / f"{result.job_id}.base").unlink()
    made = client.branch(result.job_id)
    assert "starts at HEAD" in made.warnings[0]
    assert [files for _, files in log_of(project, made.name)] == ["M\tvalue\n"]
    git(project, "checkout", "-q", "--orphan", "new")
    made = client.branch(delegate("$ echo right > value").job_id)
    assert made.uncommitted == [".gitignore", "test.sh", "value"]
    assert git(project, "rev-list", "--count", made.name) == "2\n"


def test_apply_takes_paths_and_undo_takes_back_all_the_parts(world, project, delegate):
    commit(project, {"src/kept": "x"})
    before = files_of(project)
    result = delegate("$ echo right > value; mkdir src/a; touch src/a/one src/ab")
    world.parley("jobs", "apply", "last", "a", cwd=project / "src")
    assert files_of(project).keys() - before == {"src/a", "src/a/one"}
    client = world.client()
    assert client.apply(result.job_id, paths=["value"]).files == ["value"]
    assert "It changes src/a/one, src/ab, value" in world.parley("jobs", "apply", "last", "valu", code=1).stderr
    assert client.delegation(result.job_id).candidates[0].applied
    assert "not run, applied" in world.parley("jobs", "show", result.job_id).stdout
    client.undo(result.job_id)
    assert files_of(project) == before
    assert not client.delegation(result.job_id).candidates[0].applied


def test_markers_show_a_conflict_in_the_file_and_undo_takes_them_back(world, project, delegate):
    delegate("$ echo right > value; touch new")
    write(project / "value", "mine\n")
    before = files_of(project)
    assert "--markers" in world.parley("jobs", "apply", "last", code=1).stderr
    assert "Resolve the conflicts in value." in world.parley("jobs", "apply", "last", "--markers", code=1).stderr
    assert (project / "value").read_text() == "<<<<<<< yours\nmine\n=======\nright\n>>>>>>> the patch\n"
    world.parley("jobs", "undo", "last")
    assert files_of(project) == before


def test_diff_means_the_last_delegation_and_an_agents_name_picks_its_candidate(world, project, delegate):
    delegate("one: echo 1 > value\ntwo: echo 2 > two; echo 2 > 한", agents=["one", "two", "three"], best_of=4)
    world.parley("verify", "--check", "true")
    assert world.parley("jobs", "diff").stdout.endswith("-wrong\n+1\n")
    stat = world.parley("jobs", "diff", "two", "--stat").stdout.splitlines()
    assert [line.split()[0] for line in stat] == ["two", "한", "2"]
    assert "has 2 candidates by 'one'" in world.parley("jobs", "diff", "one", code=1).stderr
    assert "has no candidates by 'tow'" in world.parley("jobs", "apply", "tow", code=1).stderr


def test_diff_shows_a_running_candidates_edits_and_leaves_them_alone(world, project, delegate):
    go = world.user_home / "go"
    task = f"$ touch draft; echo 1 > value; while [ ! -e {go} ]; do sleep 0.02; done; rm draft; echo 2 > value"
    result = delegate(task, best_of=2, detach=True)
    client = world.client()
    until(lambda: client.diff(result.candidates[0].job_id).endswith("-wrong\n+1\n"))
    assert "name a candidate" in world.parley("jobs", "diff", code=1).stderr
    go.touch()
    client.job(result.job_id, wait=60)
    assert [[file.path for file in each.files] for each in client.delegation(result.job_id).candidates] == [
        ["value"]
    ] * 2


def test_last_never_means_another_repository(world, project, delegate, monkeypatch):
    other = world.root / "other"
    commit(other, {"value": "wrong\n"})
    delegating = world.client()
    delegating.delegate("$ echo here > value", cwd=project)
    delegate("$ echo there > value", cwd=other)
    monkeypatch.chdir(project)
    assert world.client().apply("last").root == str(project)
    monkeypatch.chdir(world.root)
    assert delegating.undo("last").root == str(project)
    with pytest.raises(ParleyError, match="no job"):
        world.client().apply("last")
    assert (other / "value").read_text() == "wrong\n"


def test_a_host_is_told_how_to_take_the_best_and_not_the_losers_output(world):
    task = "one: echo right > value\ntwo: echo other > value"
    result = world.bridge().tool("delegate_task", task=task, agents=["one", "two"], check="echo said; sh test.sh")
    assert f"`parley jobs apply {result['best']}`" in result["to_apply"]
    assert "get_task_status" in result["other_patches"]
    assert [each["check"]["output"] for each in result["candidates"]] == ["said\nright\n", ""]


@pytest.mark.parametrize("action", ["accept", "decline", "cancel"])
def test_a_host_that_can_ask_the_user_needs_no_config(world, project, delegate, action):
    best = delegate("$ echo right > value").best
    host = world.bridge()
    host.meta[f"{META}clientCapabilities"] = {"elicitation": {"form": {}}, "roots": {}}
    listed = host.result("tools/list", {"_meta": host.meta})
    assert "apply_task" in [tool["name"] for tool in listed["tools"]]
    assert len(json.dumps(listed)) < 12_000

    def call(responses):
        params = {"name": "apply_task", "arguments": {"task_id": "last"}, "_meta": host.meta}
        return host.result("tools/call", params | {"inputResponses": responses})

    [(key, request)] = call({"roots": {"roots": [{"uri": project.as_uri()}]}})["inputRequests"].items()
    assert request["params"]["message"].startswith(
        f"Apply the patch of {best}, by one, in {project}? It changes 'value'"
    )
    assert (project / "value").read_text() == "wrong\n"
    assert call({key: {"action": action}})["isError"] is (action != "accept")
    assert (project / "value").read_text() == ("right\n" if action == "accept" else "wrong\n")
    delegate("$ touch other")
    assert call({key: {"action": "accept"}})["resultType"] == "input_required"


def test_a_host_of_the_initialize_era_is_asked_with_a_request(world, project, delegate):
    job_id = delegate("$ echo right > value").job_id
    host = world.bridge()
    host.result("initialize", {"protocolVersion": "2025-06-18", "capabilities": {"elicitation": {}}})
    for undo, value in ((False, "right\n"), (True, "wrong\n")):
        call = host.start("tools/call", {"name": "apply_task", "arguments": {"task_id": job_id, "undo": undo}})
        question = host.receive()
        assert question["method"] == "elicitation/create"
        host.send({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept", "content": {}}})
        assert host.reply_to(call)["result"]["isError"] is False
        assert (project / "value").read_text() == value
