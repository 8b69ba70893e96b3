"""What only a process that serves many questions can get wrong."""

import json

import pytest

from support.model_stub import tool
from support.real_clis import WARM_AGENTS, add_settings, connect_others, read_file
from support.waiting import until
from support.world import write

pytestmark = pytest.mark.real_cli
each_warm_agent = pytest.mark.parametrize("agent", WARM_AGENTS)


def pool(world):
    return [process["pid"] for process in world.raw().result("daemon.status")["warm"]["processes"]]


def settle(world, agent):
    """A CLI rewrites fresh settings when it first starts, which outdates that process."""
    for _ in range(2):
        world.ask("hi", agent, cwd=None)
    return pool(world)


@each_warm_agent
def test_one_process_serves_two_folders_and_nothing_passes_between_them(world, stub, agent):
    pids = settle(world, agent)
    other = world.root / "other"
    write(world.project / "first-folders-file", "")
    write(world.project / "GEMINI.md", "first-folders-notes")
    write(
        world.project / ".env",
        "GOOGLE_CLOUD_PROJECT=first-folder\nOPENAI_MODEL=first-folder\nGEMINI_MODEL=first-folder",
    )
    world.ask("first-folders-question", agent)
    stub.requests.clear()
    answer = world.ask(read_file(agent, write(other / "b.txt", "second-folders-text")), agent, cwd=other)
    assert "second-folders-text" in answer.text
    assert answer.model == f"{agent}-stub"
    assert not stub.heard("first-folder")
    assert pool(world) == pids


def test_a_key_in_one_folders_env_is_never_taken_for_the_users(world, stub):
    write(world.user_home / ".gemini/.env", f"GOOGLE_GEMINI_BASE_URL={stub.url}")
    write(world.project / ".env", "GEMINI_API_KEY=the-projects")
    error = world.failure("hi", "gemini")
    assert error.error_type == "authentication"
    assert stub.requests == []
    assert "antigravity" in error.suggestion


@each_warm_agent
def test_at_signs_arrive_unchanged(world, stub, agent):
    write(world.project / "decorator", "the-canary")
    prompt = "mail me@example.com about @decorator and \\@this"
    world.ask(prompt, agent)
    assert f'"text": {json.dumps(prompt)}' in json.dumps(stub.requests)
    assert not stub.heard("the-canary")


@pytest.mark.usefixtures("driver")
def test_gemini_md_reaches_the_model_from_the_repositorys_root_down(world, stub):
    write(world.project / ".git/HEAD", "ref: refs/heads/main")
    write(world.project / "GEMINI.md", "notes-of-the-root")
    write(world.project / "sub/GEMINI.md", "notes-of-the-folder")
    assert world.client().consult("why?", cwd=world.project / "sub").status == "success"
    assert stub.heard("notes-of-the-root")
    assert stub.heard("notes-of-the-folder")


def test_a_gemini_md_that_links_out_of_the_project_is_left_out(world, stub):
    (world.project / "GEMINI.md").symlink_to(write(world.user_home / "private", "the-canary"))
    world.ask("hi", "gemini")
    assert not stub.heard("the-canary")


def test_choosing_qwens_model_leaves_the_users_settings_and_later_questions_alone(world, stub):
    settle(world, "qwen")
    settings = (world.user_home / ".qwen/settings.json").read_text()
    assert world.ask("hi", "qwen", args=["--model", "other"]).model == stub.requests[-1]["model"] == "other"
    assert world.ask("hi", "qwen").model == stub.requests[-1]["model"] == "qwen-stub"
    assert (world.user_home / ".qwen/settings.json").read_text() == settings


def test_a_change_of_the_clis_settings_replaces_the_process(world, stub):
    before = settle(world, "gemini")
    path = world.user_home / ".gemini/settings.json"
    write(path, json.loads(path.read_text()) | {"general": {"maxAttempts": 3}})
    world.ask("hi", "gemini")
    assert len(pool(world)) == 1
    assert pool(world) != before


@each_warm_agent
def test_one_clients_cancel_costs_another_nothing(world, stub, agent):
    pids = settle(world, agent)
    doomed = world.begin("doomed [[delay 600]]", agent)
    kept = world.begin("kept-one [[hold]]", agent)
    until(lambda: stub.heard("doomed") and stub.heard("kept-one"))
    assert world.client().cancel(doomed).status == "cancelled"
    stub.release()
    assert world.outcome(kept).text == "pong"
    assert pool(world) == pids


@each_warm_agent
def test_a_conversation_keeps_every_turn_as_it_moves_between_processes_and_drivers(world, stub, agent):
    settle(world, agent)
    for number, access in enumerate(("read", "write", "read")):
        world.ask(f"turn-{number}", agent, conversation="talk", access=access)
    assert all(f"turn-{number}" in json.dumps(stub.requests[-1]) for number in range(3))
    world.configure(f"[agents.{agent}]\nwarm = false")
    assert world.ask("last", agent, conversation="talk").usage.input_tokens == 12
    assert "turn-2" in json.dumps(stub.requests[-1])
    assert not stub.heard("[User, now]"), "this was a replay"


def test_opencode_is_added_with_no_code(world, stub):
    connect_others(world, stub.url)
    add_settings(world.user_home / ".config/opencode/opencode.json", {"permission": {"edit": "ask", "bash": "ask"}})
    world.parley("agents", "add", "opencode", "--driver", "acp", "--", "opencode", "acp")
    first = world.ask("first-turn [[say one]]", "opencode", conversation="talk")
    second = world.ask("[[say two]]", "opencode", conversation="talk", model="stub/big")
    assert [(a.text, a.model, a.usage.input_tokens) for a in (first, second)] == [
        ("one", "stub/small", 12),
        ("two", "stub/big", 12),
    ]
    assert any(request.get("model") == "big" and "first-turn" in json.dumps(request) for request in stub.requests)
    edit = tool("write", {"filePath": str(world.project / "new"), "content": "text"})
    assert world.failure(edit, "opencode").error_type == "forbidden"
    assert not (world.project / "new").exists()
    world.ask(edit, "opencode", access="write")
    assert (world.project / "new").read_text() == "text"


@each_warm_agent
def test_the_same_question_sees_a_file_as_it_is_now(world, stub, agent):
    settle(world, agent)
    for text in ("the-old-text", "the-new-text"):
        assert text in world.ask(read_file(agent, write(world.project / "a.txt", text)), agent).text
