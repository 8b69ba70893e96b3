"""What a CLI is started with: its files, environment, prompt and flags."""

import json
import os
import stat
from pathlib import Path

import pytest


def describe(world, **options):
    return json.loads(world.ask("!describe", **options).text)


def test_a_job_has_private_files_its_own_group_and_its_folder(world):
    seen = describe(world)
    assert seen["stdin_mode"] == seen["stdout_mode"] == stat.S_IFREG | 0o600
    assert seen["tmp_mode"] == stat.S_IFDIR | 0o700
    assert seen["argv"] == []
    assert seen["cwd"] == str(world.project)
    assert seen["leads_group"] is True
    assert not Path(seen["env"]["TMPDIR"]).exists()


def test_a_job_has_its_own_sessions_environment_less_the_hosts(world):
    world.start().configure('[agents.fake]\nenv_vars = {ADDED = "by the agent"}')
    hosts = ["CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_MESSAGING_SOCKET"]
    world.env |= dict.fromkeys([*hosts, "CLAUDE_CODE_OAUTH_TOKEN"], "1") | {"LATIN": "caf\udce9"}
    env = describe(world)["env"]
    assert env["ADDED"] == "by the agent"
    assert env["CLAUDE_CODE_OAUTH_TOKEN"] == "1"
    assert env["LATIN"] == "caf\udce9"
    assert env.keys().isdisjoint(hosts)


def test_a_custom_command_gets_the_prompt_unchanged(world):
    for prompt in ["-rf", "/init", "$(touch x); `id` @a\r\n", "한글 🙂\0", "x" * (8 << 20)]:
        assert world.ask(prompt, "echo").text == prompt


def test_half_an_emoji_and_a_folder_that_is_not_utf8_are_taken(world):
    folder = world.project / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    assert world.ask("a\ud83d", "echo", cwd=folder).text == "a\ufffd"


@pytest.mark.parametrize(
    ("position", "skip", "expected"),
    [
        ("before_extra_args", True, ["--skip-git-repo-check", "exec", "-"]),
        ("after_extra_args", True, ["exec", "--skip-git-repo-check", "-"]),
        ("after_extra_args", False, ["exec", "-"]),
    ],
)
def test_a_custom_agents_flags_are_placed_as_configured(world, position, skip, expected):
    fields = f'extra_args = ["exec", "-"]\nsupports_skip_git_check = true\nskip_git_check_position = "{position}"'
    world.configure(f"[agents.fake]\n{fields}")
    assert describe(world, skip_git_repo_check=skip)["argv"] == expected


def test_a_custom_agent_is_told_the_system_prompt_and_the_model(world):
    seen = describe(world, system_prompt="Be brief.", model="big")
    assert seen["prompt"] == "Be brief.\n\n!describe"
    assert seen["env"]["PARLEY_MODEL"] == "big"


def test_a_model_cannot_smuggle_in_a_flag(world):
    assert world.failure("hi", model="--yolo").error_type == "invalid_params"
