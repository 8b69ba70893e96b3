"""`own_jobs_only`."""

import pytest

from parley import ParleyError
from parley_protocol.methods import METHODS
from support.peers import hello


@pytest.fixture
def other(world):
    """A folder whose name begins with the project's."""
    (world.root / "project-two").mkdir()
    return world.root / "project-two"


@pytest.fixture
def limited(world):
    return world.client(roots=[world.project], own_jobs_only=True)


def test_to_every_method_another_projects_job_does_not_exist(world, other, limited):
    job_id = world.begin("!wait 600", "demo", cwd=other)
    required = {"text": "x", "task": "x", "cwd": str(world.project)}
    tried = 0
    for method in METHODS.values():
        fields = method.params.__struct_fields__
        for field in {"job_id", "job", "continue_from", "before"}.intersection(fields):
            for name in (job_id, job_id[:8], "last"):
                with pytest.raises(ParleyError) as caught:
                    limited.call(method.name, {key: required[key] for key in required if key in fields} | {field: name})
                assert caught.value.error_type == "not_found", method.name
            tried += 1
    assert tried >= 19
    assert not world.client().job(job_id).ended


def test_lists_and_the_stream_have_only_its_own_jobs(world, other, limited):
    world.configure('[gemini]\ncli_command = "echo"')
    (world.project / "below").mkdir()
    own = [limited.ask("word", agent="echo", cwd=cwd).job_id for cwd in (None, world.project / "below")]
    world.client().consult("word", cwd=other)
    world.ask("word", "echo", cwd=None, conversation="theirs")
    world.begin("!wait 600", "demo", cwd=other)
    for options in ({}, {"search": "word"}):
        assert [job.job_id for job in limited.jobs(**options).jobs] == own[::-1]
    assert limited.jobs(active=True).jobs == []
    assert limited.job("last").job_id == own[-1]
    assert limited.conversations(cwd=None).conversations == []
    assert limited.gemini_status(cwd=None).consultations == []
    own.append(world.ask("another client's, in the same project", "echo").job_id)
    ends = (each.job.job_id for each in limited.subscribe(after=0) if each.job.ended)
    assert [next(ends) for _ in own] == own


def test_another_projects_conversation_can_be_neither_read_nor_continued(world, limited):
    world.ask("secret", "echo", cwd=None, conversation="theirs")
    for attempt in (
        lambda: limited.conversation("theirs", cwd=None),
        lambda: limited.ask("repeat it", agent="echo", cwd=None, conversation="theirs"),
    ):
        with pytest.raises(ParleyError, match="outside this session's folders"):
            attempt()


def test_it_needs_roots(world):
    assert "needs `roots`" in world.raw().error("initialize", hello(own_jobs_only=True))["message"]
