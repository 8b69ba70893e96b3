import json
import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley.hosts import json_edits
from parley_common.documents import read_json
from support.world import SCRIPTS, write

pytestmark = pytest.mark.cold_start

BRIDGE = str(SCRIPTS / "parley-mcp")
SETTINGS = (
    '// mine\n{\n    "mcpServers": {\n        "other": {"command": "x"}, // keep\n    },\n    "é": 1 /* too */\n}\n'
)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_install_keeps_everything_else_and_uninstall_undoes_it(world, encoding, newline):
    path = write(world.user_home / ".cursor/mcp.json", "")
    before = SETTINGS.replace("\n", newline).encode(encoding)
    path.write_bytes(before)
    assert BRIDGE in world.parley("install", "cursor", "--dry-run").stdout
    assert path.read_bytes() == before
    world.parley("install", "Cursor")
    assert read_json(path.read_bytes(), "")["mcpServers"] == {"other": {"command": "x"}, "parley": {"command": BRIDGE}}
    assert '"x"}, // keep' in path.read_text(encoding)
    assert world.parley("install", "cursor").stdout == "Nothing to change.\n"
    assert [backup.read_bytes() for backup in path.parent.glob("*backup*")] == [before]
    world.parley("uninstall")
    assert path.read_bytes() == before


def test_codex_is_told_to_forward_what_the_agents_need(world):
    before = '# mine\nmodel = "m"\n\n[model_providers.p]\nenv_key = "MY_KEY"  # secret\n'
    path = write(world.user_home / ".codex/config.toml", before)
    world.parley("install", "codex")
    entry = tomllib.loads(path.read_text())["mcp_servers"]["parley"]
    assert entry["command"] == BRIDGE
    assert {"MY_KEY", "GEMINI_API_KEY"} <= set(entry["env_vars"])
    assert world.parley("install", "codex").stdout == "Nothing to change.\n"
    world.parley("uninstall", "codex")
    assert path.read_text().strip() == before.strip()


@pytest.mark.parametrize(
    "before",
    [
        '[mcp_servers.a]\ncommand = "a"\n\n# about the look\n[tui]\n[mcp_servers.b]\n[mcp_servers.a.env]\nX = "1"\n',
        'mcp_servers.a.command = "a"\n',
        'mcp_servers = {a = {command = "a"}}\n',
    ],
    ids=["out of order", "dotted", "inline"],
)
def test_any_layout_of_toml_is_edited_and_no_comment_moves(world, before):
    path = write(world.user_home / ".codex/config.toml", before)
    world.parley("install", "codex")
    servers = tomllib.loads(path.read_text())["mcp_servers"]
    assert servers["a"]["command"] == "a"
    assert "GEMINI_ENABLED" in servers["parley"]["env_vars"]
    write(path, path.read_text() + "\n# about profiles\n[profiles]\n")
    world.parley("uninstall", "codex")
    assert tomllib.loads(path.read_text()) == tomllib.loads(before + "[profiles]")
    assert re.findall("#.*\n.*", path.read_text()) == re.findall("#.*\n.*", before + "# about profiles\n[profiles]")


def test_an_older_entry_loses_its_launchers_arguments_and_a_dry_run_shows_no_other_servers_key(world):
    servers = {"parley": {"command": "uvx", "args": ["parley-mcp"], "mine": 1}, "other": {"key": "the-secret"}}
    path = write(world.user_home / ".cursor/mcp.json", {"mcpServers": servers})
    assert "the-secret" not in world.parley("install", "cursor", "--dry-run").stdout
    world.parley("install", "cursor")
    assert json.loads(path.read_text())["mcpServers"]["parley"] == {"command": BRIDGE, "args": [], "mine": 1}
    write(world.user_home / ".codex/config.toml", "model = ")
    assert ".codex/config.toml" in world.parley("uninstall", code=1).stderr
    assert list(json.loads(path.read_text())["mcpServers"]) == ["other"]


def test_the_hooks_join_the_users_own_and_a_broken_file_stops_everything(world):
    path = write(world.user_home / ".claude/settings.json", "{broken")
    assert "left untouched" in world.parley("install", "claude-code", "--auto-consult", code=1).stderr
    assert path.read_text() == "{broken"
    assert not ((world.user_home / ".claude.json").exists())
    own = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}
    write(path, own)
    for _ in range(2):
        world.parley("install", "claude-code", "--auto-consult", "--verify")
    assert [group["hooks"][0]["command"] for group in json.loads(path.read_text())["hooks"]["Stop"]] == [
        "say done",
        f"{SCRIPTS}/parley hook stop",
        f"{SCRIPTS}/parley hook verify",
    ]
    world.parley("uninstall", "claude-code")
    assert json.loads(path.read_text()) == own


@given(
    st.dictionaries(st.sampled_from("abc"), st.text('/*,}\\"') | st.lists(st.integers())),
    st.sampled_from("abd"),
    st.sampled_from(["", " /* , */", " // }\n"]),
)
def test_a_json_edit_changes_one_value_and_loses_no_comment(values, key, comment):
    text = "{" + comment + ",".join(f'{comment}"{k}": {json.dumps(v)}{comment}' for k, v in values.items()) + "}"
    edited = json_edits.put(text, [key], {"new": 1})
    assert read_json(edited.encode(), "") == {**values, key: {"new": 1}}
    removed = json_edits.remove(edited, [key])
    assert read_json(removed.encode(), "") == {k: v for k, v in values.items() if k != key}
    assert removed.count(comment.strip() or "\0") == (2 * len(values) + 1) * bool(comment)


def test_doctor_gives_each_problem_with_its_cure(world):
    assert world.parley("doctor").stdout.endswith("No problems found.\n")
    world.configure("max_jbos = 2\n[agents.gone]")
    write(world.bin / "claude", "#!/bin/sh\necho \"error: unknown option '--restricted'\" >&2; exit 1").chmod(0o755)
    write(world.bin / "qwen", "#!/usr/bin/env node\n").chmod(0o755)
    write(world.bin / "codex", "#!/bin/sh\necho 'SyntaxError: Unexpected token' >&2; exit 1").chmod(0o755)
    write(world.project / "gemini-config.json", "{")
    write(world.user_home / ".cursor/mcp.json", {"mcpServers": {"parley": {"command": "/moved/parley-mcp"}}})
    problems = {each["about"]: each for each in json.loads(world.parley("doctor", "--json", code=1).stdout)["problems"]}
    assert list(problems) == ["config", "gemini-config.json", "claude", "codex", "qwen", "gone", "cursor"]
    assert "SyntaxError" in problems["codex"]["problem"]
    assert "--restricted" in problems["claude"]["problem"]
    assert "npm install" in problems["claude"]["cure"]
    assert problems["cursor"]["cure"] == "Run `parley install cursor`."
    assert world.client().jobs().jobs == []


def test_a_misspelt_command_gets_a_hint_and_completion_works(world):
    assert "Did you mean 'review'" in world.parley("reveiw", code=2).stderr
    assert "Did you mean 'claude-code'" in world.parley("install", "claud-code", code=2).stderr
    assert "_PARLEY_COMPLETE" in world.parley("completion", "zsh").stdout
    world.env |= {"_PARLEY_COMPLETE": "bash_complete", "COMP_WORDS": "parley doc", "COMP_CWORD": "1"}
    assert world.parley().stdout == "plain,doctor\n"
    job_id = world.ask("hi", "echo").job_id
    for words, offer in [("parley ask -a ec", "echo"), ("parley jobs show job", job_id)]:
        world.env |= {"COMP_WORDS": words, "COMP_CWORD": "3"}
        assert world.parley().stdout == f"plain,{offer}\n"
