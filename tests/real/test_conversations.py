"""Conversations with the real CLIs."""

import shutil

import pytest

from support import real_clis
from support.waiting import until

pytestmark = pytest.mark.real_cli


def test_a_conversation_resumes_by_its_own_id_across_a_restart(world, stub, agent):
    first = world.ask("alpha-question [[say alpha-answer]]", agent, conversation="talk")
    world.ask("a-later-session", agent)
    world.signal()
    stub.requests.clear()
    second = world.ask("beta [[say beta-answer]]", agent, conversation="talk")
    assert second.text == "beta-answer"
    assert stub.heard("alpha-question")
    assert not stub.heard("a-later-session")
    assert not stub.heard("[User, now]"), "this was a replay"
    assert second.usage.input_tokens == 12
    assert second.usage.output_tokens == 3
    assert second.usage.cost_usd == pytest.approx(first.usage.cost_usd)


def test_a_session_that_the_cli_has_lost_is_replayed(world, stub, agent):
    world.ask("alpha-question", agent, conversation="talk")
    world.signal()
    shutil.rmtree(world.user_home / f".{agent}")
    real_clis.connect(world, stub.url)
    stub.requests.clear()
    assert world.ask("beta", agent, conversation="talk").text == "pong"
    assert stub.heard("[User]\nalpha-question")


def test_a_conversation_moves_between_agents(world, stub):
    world.ask("to-claude", "claude", conversation="talk")
    world.ask("to-codex", "codex", conversation="talk")
    stub.requests.clear()
    world.ask("to-gemini", "gemini", conversation="talk")
    assert stub.heard("[User]\nto-claude\n\n[Assistant]\npong\n\n[User]\nto-codex")


def test_a_resumed_turn_does_not_inherit_write_access(world, stub):
    for agent in ("claude", "codex"):
        world.ask("hi", agent, conversation=agent, access="write")
        world.ask(real_clis.write_file(agent, world.project / "out"), agent, conversation=agent)
    assert list(world.project.iterdir()) == []


def test_a_cancelled_turn_never_reaches_the_model_again(world, stub):
    world.ask("first-turn", "claude", conversation="talk")
    job_id = world.begin("withdrawn-order [[hold]]", "claude", conversation="talk")
    until(lambda: stub.heard("withdrawn-order"))
    world.client().cancel(job_id)
    stub.requests.clear()
    world.ask("third", "claude", conversation="talk")
    assert stub.heard("first-turn")
    assert not (stub.heard("withdrawn-order"))
