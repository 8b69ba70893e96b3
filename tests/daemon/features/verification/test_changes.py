"""Which change is verified, what is kept for the next time, and what happens when a verification is cut short."""

import signal

import pytest

from parley import ParleyError
from support import sandboxes
from support.repository import commit, git
from support.verifying import PYTEST, findings_of, runs_of, verify_change
from support.waiting import until
from support.world import write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents", "project")]

CHECK = "sh test.sh"


@pytest.fixture
def verify(world):
    return lambda **options: world.client().verify(**{"cwd": world.project, "check": CHECK, **options})


def test_each_option_chooses_its_own_change(project, verify):
    git(project, "branch", "start")
    fix = commit(project, {"value": "right\n"})
    commit(project, {"notes": "more\n"})
    write(project / "value", "staged\n")
    git(project, "add", "value")
    write(project / "value", "right again\n")
    choices = [{}, {"staged": True}, {"commit": fix}, {"commit": "HEAD"}, {"range": "start..HEAD"}, {"base": "start"}]
    verdicts = [verify(**choice).evidence.verdict for choice in choices]
    assert verdicts == ["untested", "broken", "proved", "untested", "proved", "proved"]


def test_an_untracked_file_is_part_of_the_uncommitted_change_only(project, verify):
    write(project / "new", "")
    assert verify(check="test -e new").evidence.verdict == "proved"
    assert verify(check="test -e new", commit="HEAD").check.status == "failed"


def test_a_patch_is_verified_before_and_after_it_is_applied(project, verify):
    write(project / "value", "right\n")
    patch = git(project, "diff")
    assert verify(patch=patch).evidence.verdict == "proved"
    write(project / "value", "wrong\n")
    assert verify(patch=patch).evidence.verdict == "proved"
    write(project / "value", "neither\n")
    with pytest.raises(ParleyError, match="does not apply"):
        verify(patch=patch)


def test_a_candidate_is_verified_before_and_after_it_is_applied(world, delegate, verify):
    job_id = delegate("$ echo right > value").job_id
    assert verify(job=job_id).evidence.verdict == "proved"
    world.client().apply(job_id)
    assert verify(job=job_id).evidence.verdict == "proved"
    commit(world.root / "other", {"value": "wrong\n"})
    with pytest.raises(ParleyError, match="another repository"):
        verify(job=job_id, cwd=world.root / "other")


def test_line_endings_that_git_converts_are_no_change(project, verify):
    commit(project, {".gitattributes": "value eol=crlf\n", "value": "right\r\n"})
    assert verify().message == "Untested: There is no change. The check passes."


def test_an_edit_in_a_submodule_is_part_of_the_change(world, project, verify):
    commit(world.root / "library", {"value": "wrong\n"})
    git(project, "submodule", "add", world.root / "library")
    commit(project, {})
    write(project / "library/value", "right\n")
    assert verify(check="grep right library/value").evidence.verdict == "proved"


def test_before_the_first_commit_everything_is_the_change(world, verify):
    folder = world.root / "new"
    write(folder / "value", "right\n")
    git(folder, "init", "-q")
    assert verify(cwd=folder, check="grep right value").evidence.verdict == "proved"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"check": None}, "does not know how this project's tests are run"),
        ({"check": " "}, "no command"),
        ({"staged": True, "job": "job_1"}, "two different changes"),
        ({"commit": "nowhere"}, "is not a commit"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(verify, options, cause):
    with pytest.raises(ParleyError, match=cause):
        verify(**options)


def test_the_projects_check_is_the_default_and_a_read_only_client_may_verify(world, project):
    world.configure(f'[projects."{project}"]\ncheck = "{CHECK}"')
    write(project / "value", "right\n")
    assert world.client(max_access="read").verify(cwd=project).evidence.verdict == "proved"
    sandboxes.use(world, "off")
    with pytest.raises(ParleyError, match="may not ask for write access"):
        world.client(max_access="read").verify(cwd=project, check=CHECK)


def test_a_run_is_kept_while_the_tree_the_variables_and_the_dependencies_are_the_same(world, project, verify):
    write(project / "node_modules/left-pad/index.js", "1")
    write(project / "value", "right\n")
    first = verify()
    again = verify()
    assert (again.evidence, runs_of(world, again)) == (first.evidence, [])
    write(project / "value", "right!\n")
    assert [run for run in runs_of(world, verify()) if "the base" in run] == []
    write(project / "node_modules/left-pad/index.js", "2")
    assert "the base failed the check" in runs_of(world, verify())
    with world.client(env=world.env | {"TZ": "Asia/Tokyo"}) as client:
        assert "the base failed the check" in runs_of(world, client.verify(cwd=project, check=CHECK))


@pytest.mark.parametrize("setting", ["[commands]\nnetwork = true", "[commands]\nports = [5432]", 'sandbox = "off"'])
def test_a_check_that_can_reach_a_server_is_not_kept(world, verify, setting):
    world.configure(setting)
    assert [runs_of(world, verify()) for _ in range(2)] == [["the change failed the check"]] * 2


@pytest.mark.parametrize("ending", ["cancel", "kill"])
def test_a_verification_that_is_cut_short_goes_on_with_the_change_that_it_had(world, project, verify, ending):
    notes = world.user_home / "notes"
    notes.mkdir()
    world.configure('[commands]\nwritable = ["~/notes"]\nnetwork = true')
    write(project / "value", "right\n")
    check = f"{CHECK} || {{ touch ~/notes/waiting; until [ -e ~/notes/go ]; do sleep 0.05; done; false; }}"
    job_id = verify(check=check, detach=True).job_id
    until((notes / "waiting").exists)
    world.client().cancel(job_id) if ending == "cancel" else world.signal(signal.SIGKILL)
    assert world.outcome(job_id).resumable
    write(project / "value", "edited since\n")
    (notes / "go").touch()
    world.client().resume(job_id)
    assert world.outcome(job_id).status == "completed"
    result = world.client().verification(job_id)
    assert result.evidence.verdict == "proved"
    assert runs_of(world, result).count("the change passed the check") == 1
    assert world.job_files() == []


@pytest.mark.parametrize("sandbox", sandboxes.ALL)
def test_results_are_collected_in_every_sandbox(world, sandbox):
    sandboxes.use(world, sandbox)
    test = "import os, pytest\n@pytest.mark.parametrize('path', [os.path.abspath('value')])\ndef test_it(path):\n"
    base = {"test_it.py": test + "    assert 'right' in open(path).read()\n"}
    result = verify_change(world, base, {"value": "right\n"}, PYTEST)
    assert findings_of(result) == ("proved", {"fixed": [f"test_it.py::test_it[{world.project}/value]"]})
