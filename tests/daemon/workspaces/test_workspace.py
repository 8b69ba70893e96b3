"""What a copy has, what it lacks, and that the user's checkout stays as it is."""

import shutil
import sys
from pathlib import Path

import pytest

from parley import ParleyError
from support.repository import commit, git, state_of
from support.sandboxes import use
from support.world import write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents")]


def test_it_starts_as_the_checkout_is_and_leaves_every_byte_of_that_alone(world, project, delegate):
    commit(world.root / "library", {"library.txt": "committed"})
    git(project, "submodule", "add", "-q", world.root / "library", "library")
    commit(project, {"staged": "old", "gone": "x", "crlf.txt": "a\r\nb\r\n", ".gitattributes": "*.txt text eol=crlf"})
    write(project / "value", "stashed")
    git(project, "stash", "-q")
    write(project / "staged", "staged")
    git(project, "add", "staged")
    write(project / "value", "unstaged")
    write(project / "library/library.txt", "edited-in-the-submodule")
    write(project / "new/untracked", "untracked").chmod(0o700)
    write(project / ".env", "a-secret")
    (project / "gone").unlink()
    (project / "empty").mkdir()
    (project / "link").symlink_to("staged")
    before = state_of(project)

    facts = (
        "staged value library/library.txt new/untracked link crlf.txt .env",
        "-x new/untracked -a -L link -a -d empty",
    )
    task = f"$ grep -h . {facts[0]}; test {facts[1]} -a ! -e gone && echo as-it-is; git log --oneline | grep -c commit"
    result = delegate(f"{task}\n$ echo new > value; echo new > library/library.txt; git commit -qam mine; git branch b")

    said = "staged\nunstaged\nedited-in-the-submodule\nuntracked\nstaged\na\r\nb\r\nas-it-is\n3\nFixed it.\n"
    assert result.candidates[0].summary == said
    assert [file.path for file in result.candidates[0].files] == ["library/library.txt", "value"]
    assert ".env" in result.warnings[0]
    assert state_of(project) == before
    assert world.job_files() == []


def test_no_hook_or_filter_runs_and_a_file_behind_a_filter_is_whole(world, project, delegate):
    """As with git-lfs where it is configured and not installed."""
    commit(project, {"large.bin": "a pointer", ".gitattributes": "*.bin filter=lfs"})
    write(project / "large.bin", "the real content")
    for key in ("filter.lfs.clean", "filter.lfs.smudge", "filter.lfs.process", "core.fsmonitor"):
        git(project, "config", key, f"touch {world.root}/ran; false")
    git(project, "config", "filter.lfs.required", "true")
    for hook in ("post-checkout", "post-index-change", "reference-transaction", "pre-commit"):
        write(project / ".git/hooks" / hook, f"#!/bin/sh\ntouch {world.root}/ran").chmod(0o755)
    plant = f"git config core.fsmonitor 'touch {world.root}/ran'"
    result = delegate(f"$ echo ', edited' >> large.bin; git commit -qam x; {plant}", check="grep real large.bin")
    world.client().apply(result.job_id)
    assert (project / "large.bin").read_text() == "the real content, edited\n"
    assert not (world.root / "ran").exists()


def test_an_ignored_file_comes_along_when_the_users_config_names_it(world, project, delegate):
    write(project / ".env", "a-secret")
    world.configure('workspace_include = [".env"]')
    result = delegate("$ cat .env; echo changed > .env; echo right > value", check="grep a-secret .env")
    assert result.candidates[0].check.status == "passed"
    assert [file.path for file in result.candidates[0].files] == ["value"]


@pytest.mark.parametrize("sandbox", ["bubblewrap", "own overlays", "no overlays", "srt", "off"])
def test_a_check_runs_the_candidates_code_and_dependencies_cannot_be_damaged(world, project, delegate, sandbox):
    """The links and the .pth file are as npm and pip write them. tests/real has the real tools."""
    use(world, sandbox)
    commit(
        project, {"src/lib.py": "VALUE = 'right'", "packages/a/value": "right", ".gitignore": ".venv\nnode_m*\ntarget"}
    )
    python = Path(sys._base_executable).resolve()
    write(project / ".venv/pyvenv.cfg", f"home = {python.parent}")
    write(project / ".venv/lib/python{}.{}/site-packages/lib.pth".format(*sys.version_info), f"{project}/src\n")
    write(project / ".venv/bin/runner", f"#!{project}/.venv/bin/python\nimport lib; print(lib.VALUE)").chmod(0o755)
    (project / ".venv/bin/python").symlink_to(python)
    write(project / "node_modules/.cache/old", "")
    (project / "node_modules/a").symlink_to(project / "packages/a")
    write(project / "target/built", "built")
    world.env["PATH"] += f":{project}/.venv/bin"
    before = state_of(project)

    damage = "echo 'print(1)' > .venv/bin/runner; rm -rf node_modules/a target/built"
    check = "touch target/new node_modules/.cache/new && cat target/built && runner && cat node_modules/a/value"
    result = delegate(f"$ echo 'VALUE = 7' > src/lib.py; echo 8 > packages/a/value; {damage}", check=check)

    assert result.candidates[0].error is None
    assert result.baseline.output == "builtright\nright"
    assert result.candidates[0].check.output == "built7\n8\n"
    assert result.candidates[0].check.status == "passed"
    assert len(result.candidates[0].files) == 2
    assert state_of(project) == before


@pytest.mark.parametrize(("sandbox", "installed"), [("off", "project"), ("bubblewrap", "other")])
def test_a_check_that_may_have_run_another_checkout_is_not_called_passed(world, project, delegate, sandbox, installed):
    use(world, sandbox)
    git(project, "worktree", "add", "-q", world.root / "other")
    write(world.user_home / "env/lib/python3.11/site-packages/lib.pth", f"{world.root / installed}/src\n")
    world.env["VIRTUAL_ENV"] = str(world.user_home / "env")
    result = delegate("$ echo right > value", check="sh test.sh")
    assert result.candidates[0].check.status == "not_run"
    assert "lib.pth leads to" in result.candidates[0].check.note
    assert result.best is None


def test_the_user_can_go_on_editing_once_a_detached_delegation_has_returned(world, project, delegate):
    world.configure("max_jobs = 1")
    blocker = world.begin(f"!wait {world.root}/go\n!say done")
    job_id = delegate("$ cat value; touch made", detach=True).job_id
    write(project / "value", "later")
    (world.root / "go").touch()
    world.outcome(blocker)
    world.outcome(job_id)
    assert world.client().delegation(job_id).candidates[0].summary == "wrong\nFixed it.\n"


def test_removing_a_copy_follows_no_link_and_minds_no_permission(world, project, delegate):
    outside = write(world.user_home / "outside/file", "kept")
    task = f"$ ln -s {outside.parent} out; mkdir shut; echo x > shut/file; chmod 0 shut/file; chmod 500 shut"
    result = delegate(task, check="cat shut/file")
    assert [file.path for file in result.candidates[0].files] == ["out", "shut/file"]
    assert result.best
    assert outside.exists()
    assert world.job_files() == []


@pytest.mark.parametrize("place", ["a sub-folder", "a linked worktree", "no commit", "sha256"])
def test_it_works_in(world, delegate, place):
    root = world.project
    if place in ("no commit", "sha256"):
        git(root, "init", "-q", f"--object-format={'sha256' if place == 'sha256' else 'sha1'}")
    if place != "no commit":
        commit(root, {"sub/value": "wrong"})
    if place == "a linked worktree":
        root = world.root / "tree"
        git(world.project, "worktree", "add", "-q", root)
    write(root / "sub/value", "dirty")
    result = delegate(
        "$ echo right > value; git commit -qam x", cwd=root / "sub", check="git status && grep right value"
    )
    assert world.client().apply(result.job_id).files == ["sub/value"]
    assert (root / "sub/value").read_text() == "right\n"


def test_what_cannot_work_is_refused_before_any_agent_runs(world, project, delegate):
    def refusal(**options):
        with pytest.raises(ParleyError) as caught:
            delegate("$ true", **options)
        return f"{caught.value} {caught.value.suggestion}"

    assert "git init" in refusal(cwd=world.bin)
    assert "at most 16" in refusal(best_of=17)
    assert "Did you mean 'three'" in refusal(agents=["one", "thre"])
    assert "needs a `check`" in refusal(retries=1)
    assert "is no command" in refusal(check=" ")
    with write(project / "huge", "").open("wb") as file:
        file.truncate(2**30 + 1)
    assert "such as huge" in refusal()
    (project / "huge").unlink()
    shutil.copy(project / ".git/refs/heads/main", project / ".git/MERGE_HEAD")
    assert "middle of a merge" in refusal()
    assert world.client().jobs().jobs == []


def test_with_no_sandbox_a_check_is_refused_and_a_read_only_client_may_not_delegate(world, project, delegate):
    assert world.client(max_access="read").delegate("$ touch made", cwd=project, check="true").best
    world.signal()
    world.env["PATH"] = world.env["PATH"].partition(":")[2]
    with pytest.raises(ParleyError, match="no sandbox") as caught:
        delegate("$ touch made", check="true")
    assert "apt install bubblewrap" in caught.value.suggestion
    with pytest.raises(ParleyError, match="no write access"):
        world.client(max_access="read").delegate("$ touch made", cwd=project)
    assert delegate(f"$ touch {project}/made").best
    assert not (project / "made").exists()


def test_a_folder_with_only_ignored_files_is_not_itself_ignored_and_a_new_ignored_file_is_named(project, delegate):
    write(project / "bin/.env", "a-secret")
    result = delegate("$ cat bin/.env; mkdir -p bin; touch bin/tool .env")
    assert "a-secret" not in result.candidates[0].summary
    assert [file.path for file in result.candidates[0].files] == ["bin/tool"]
    assert result.warnings[-1].endswith("the patch lacks them: .env.")
