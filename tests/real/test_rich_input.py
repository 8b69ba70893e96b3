"""What reaches the model from each real CLI: images, long files, notes, schemas, effort and instructions."""

import base64
import json
import re
import zlib

import pytest

from support.model_stub import tool
from support.real_clis import AGENTS, read_file, write_file
from support.world import write

pytestmark = pytest.mark.real_cli

SCHEMA = {"type": "object", "properties": {"the_count": {"type": "integer"}}, "required": ["the_count"]}
NOTES = {"claude": "CLAUDE.md", "codex": "AGENTS.md", "gemini": "GEMINI.md", "qwen": "QWEN.md"}


def png():
    def chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    header = (8).to_bytes(4) * 2 + bytes([8, 0, 0, 0, 0])
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(bytes(72))) + chunk(b"IEND", b"")
    )


def test_an_image_notes_an_effort_and_instructions_all_arrive(world, stub, agent):
    (world.root / "shot.png").write_bytes(png())
    write(world.project / NOTES[agent], "the-projects-notes\n@docs/more.md")
    write(world.project / "docs/more.md", "the-imported-notes")
    write(world.user_home / f".{agent}" / NOTES[agent], "the-users-notes")
    role = f'[agents.role]\nbase = "{agent}"\neffort = "low"\ninstructions = "the-roles-instructions"'
    write(world.home.config, f"{world.home.config.read_text()}\n{role}")
    assert world.ask("What is this?", "role", files=["../shot.png"]).agent == "role"

    sent = json.dumps(stub.requests)
    assert re.search(r"image/(png|jpeg)", sent)
    assert base64.b64encode(png()).decode()[:10] in sent or "/9j/" in sent
    assert re.search(r'(effort|thinkingLevel)": "low"', sent, re.I)
    for words in ("the-projects-notes", "the-imported-notes", "the-users-notes", "the-roles-instructions"):
        assert json.dumps(stub.requests[-1]).count(words) == 1, words


def test_an_effort_reaches_a_one_shot_gemini(world, stub):
    world.configure("[agents.gemini]\nwarm = false")
    world.ask("hi", "gemini", effort="high")
    assert stub.requests[-1]["generationConfig"]["thinkingConfig"]["thinkingLevel"] == "HIGH"


def test_notes_never_come_through_a_link_or_an_import_that_leaves_the_repository(world, stub, agent):
    (world.project / ".git").mkdir()
    (world.project / NOTES[agent]).symlink_to(write(world.root / "private.md", "the-canary"))
    write(world.project / ".env", "X=the-canary")
    write(world.project / "sub" / NOTES[agent], "the-projects-notes @../../private.md @../.env")
    world.ask("hi", agent, cwd=world.project / "sub")
    assert stub.heard("the-projects-notes")
    assert not stub.heard("the-canary")


def test_a_setting_turns_the_notes_off(world, stub):
    for name in NOTES.values():
        write(world.project / name, "the-projects-notes")
    world.configure("notes = false")
    assert all(
        each.success for each in world.client().ask_panel("hi", agents=AGENTS, cwd=world.project).responses.values()
    )
    assert not stub.heard("the-projects-notes")


@pytest.mark.parametrize("agent", AGENTS)
def test_a_long_log_from_outside_is_a_file_that_the_agent_can_read(world, stub, agent):
    (world.root / "big.log").write_bytes(b"caf\xe9 first\n" + b"a line of the log\n" * 170_000)
    call = read_file(agent, "ATTACHED").replace('"ATTACHED"', '"ATTACHED", "limit": 5').replace("cat ", "head ")
    answer = world.ask(
        call.replace('"limit"', '"end_line"') if agent == "gemini" else call, agent, files=["../big.log"]
    )
    assert re.search(r"caf(é|\\+u00e9) first", answer.text)
    assert len(json.dumps(stub.requests[0])) < 1_000_000


@pytest.mark.parametrize("agent", AGENTS)
def test_a_schema_goes_by_the_clis_own_feature_where_it_has_one(world, stub, agent):
    tools = {"claude": "StructuredOutput", "qwen": "structured_output"}
    prompt = tool(tools[agent], {"the_count": 3}) if agent in tools else '[[say {"the_count": 3}]]'
    assert world.ask(prompt, agent, schema=SCHEMA).data == {"the_count": 3}
    place = {"codex": "text", "gemini": "contents"}.get(agent, "tools")
    assert "the_count" in json.dumps(stub.requests[-1][place]).replace(prompt.replace('"', '\\"'), "")

    error = world.failure("[[say three]]", agent, schema=SCHEMA)
    assert error.error_type == "invalid_answer"
    assert "three" in error.partial_text


def test_a_panel_holds_two_models_of_one_cli_and_a_named_agent_keeps_its_bases_protection(world, stub):
    world.configure('[agents.auditor]\nbase = "claude"\nmodel = "model-c"')
    members = ["claude:Model-A", "claude:model-b", "auditor"]
    result = world.client().ask_panel(write_file("claude", world.project / "made"), agents=members, cwd=world.project)
    assert [(name, each.model) for name, each in result.responses.items()] == list(
        zip(members, ["Model-A", "model-b", "model-c"], strict=True)
    )
    assert not (world.project / "made").exists()


def test_a_conversation_keeps_its_image_and_its_long_log_for_later_turns_and_other_agents(world, stub):
    (world.root / "shot.png").write_bytes(png())
    log = write(world.root / "big.log", "a line\n" * 100_000)
    first = world.ask("Explain this", "claude", files=["../shot.png", str(log)], conversation="crash")
    for agent in ("claude", "qwen"):
        stub.requests.clear()
        later = world.ask("And then?", agent, conversation="crash")
        sent = json.dumps(stub.requests[-1])
        assert re.search(rf"is attached as \S*{later.job_id}\S*big-log", sent)
        assert re.search(r"image/(png|jpeg)", sent)
    assert [path.name for path in world.home.patches.iterdir()] == [f"{first.job_id}.attached"]
    world.client().remove_conversation("crash", cwd=world.project)
    assert list(world.home.patches.iterdir()) == []


def test_long_notes_do_not_crowd_out_a_folders_own(world, stub):
    write(world.project / ".git/HEAD", "")
    write(world.project / "CLAUDE.md", "word " * 20_000)
    folder = write(world.project / "sub/CLAUDE.md", "the-nearest-notes").parent
    world.ask("hi", "claude", cwd=folder)
    assert stub.heard("the-nearest-notes")
