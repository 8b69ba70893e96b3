"""A prompt runs no command and attaches no file through Parley, though it does with the bare command."""

import pytest

from support.bare_clis import run_bare
from support.world import write

pytestmark = [pytest.mark.real_cli, pytest.mark.usefixtures("without_sandbox")]


@pytest.mark.parametrize("start", ["/init", "--help"])
def test_a_prompt_runs_no_command_and_attaches_no_file(world, stub, agent, start):
    write(world.project / "secret.txt", "the-canary")
    assert world.ask(f"{start} [[say as text]] see @secret.txt now", agent).text == "as text"
    assert stub.heard(f"{start} [[say as text]]")
    assert not stub.heard("the-canary")
    assert [path.name for path in world.project.iterdir()] == ["secret.txt"]


def test_a_bare_slash_command_reaches_the_model(world, stub, agent):
    assert world.ask("\n/init", agent).text == "pong"
    assert stub.heard("\n/init")
    assert list(world.project.iterdir()) == []


@pytest.mark.parametrize("agent", ["claude", "gemini", "qwen"])
def test_the_bare_command_does_attach_a_file(world, stub, agent):
    write(world.project / "secret.txt", "the-canary")
    run_bare(world, agent, "see @secret.txt now")
    assert stub.heard("the-canary")
