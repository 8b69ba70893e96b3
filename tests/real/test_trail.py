"""Each real CLI's tool calls reach the trail and the progress."""

import pytest

from support.model_stub import tool
from support.real_clis import read_file, shell, write_file
from support.world import write

pytestmark = pytest.mark.real_cli


def tools(world, job_id):
    return [
        (event.action, event.target, event.status) for event in world.client().events(job_id).events if event.action
    ]


def test_reads_searches_and_edits_have_their_target_and_outcome(world, stub, agent):
    source = write(world.project / "src/timed.py", "needle")
    missing = world.project / "missing.py"
    new = world.project / "new.txt"
    if agent == "codex":
        patch = "*** Begin Patch\n*** Add File: new.txt\n+text\n*** End Patch"
        edit = tool("functions/exec", f"text(await tools.apply_patch({patch!r}))")
        prompt = shell(agent, "cat src/timed.py") + shell(agent, "cat missing.py") + edit
        expected = [("command", "cat src/timed.py", "completed"), ("command", "cat missing.py", "failed")]
    else:
        search = tool("Grep" if agent == "claude" else "grep_search", {"pattern": "needle"})
        prompt = read_file(agent, source) + read_file(agent, missing) + search + write_file(agent, new)
        expected = [
            ("read", "src/timed.py", "completed"),
            ("read", "missing.py", "failed"),
            ("search", "needle", "completed"),
        ]
    answer = world.ask(prompt, agent, access="write")
    assert tools(world, answer.job_id) == [*expected, ("edit", "new.txt", "completed")]
    assert answer.changed_files == ["new.txt"]


@pytest.mark.parametrize("agent", ["claude", "gemini", "qwen"])  # codex reports no command that its sandbox stopped
@pytest.mark.usefixtures("driver")
def test_a_refused_edit_is_in_the_trail_as_failed(world, stub, agent):
    job = world.outcome(world.begin(write_file(agent, world.root / "outside"), agent, access="write"))
    assert [status for _, _, status in tools(world, job.job_id)] == ["failed"]
    assert job.changed_files == []


def test_progress_names_the_tool_and_the_answer_is_the_last_message(world, stub, agent):
    def has_named_the_tool():
        return any(progress.activity.startswith(("reading ", "running ")) for progress in seen)

    seen = []
    stub.may_answer = has_named_the_tool
    prompt = read_file(agent, write(world.project / "a.txt", "text")) + "[[hold]]"
    if agent == "codex":
        prompt = shell(agent, "sleep 1; cat a.txt")
    assert world.ask(prompt, agent, on_progress=seen.append).text.startswith("tool said")
    assert has_named_the_tool(), seen
