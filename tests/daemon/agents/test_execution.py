import json
import os
import stat
import sys
from pathlib import Path

import pytest

from parley import ParleyError
from support.waiting import alive, pid_from
from support.world import SCRIPTS, write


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


def test_a_program_is_never_found_in_the_project(world):
    write(world.project / "gemini", "#!/bin/sh\necho hijacked").chmod(0o755)
    world.env["PATH"] = f".::{world.bin}"
    world.configure('[agents.relative]\ncommand = "./gemini"')
    assert describe(world)["env"]["PATH"] == str(world.bin)
    assert world.failure("hi", "gemini").error_type == world.failure("hi", "relative").error_type == "cli_not_found"


def test_a_custom_command_gets_the_prompt_unchanged(world):
    for prompt in ["-rf", "/init", "$(touch x); `id` @a\r\n", "한글 🙂\0", "x" * (8 << 20)]:
        assert world.ask(prompt, "echo").text == prompt


def test_half_an_emoji_and_a_folder_that_is_not_utf8_are_taken(world):
    folder = world.project / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    assert world.ask("a\ud83d", "echo", cwd=folder).text == "a\ufffd"


def test_a_split_character_and_an_invalid_byte_cost_nothing_else(world):
    assert world.ask("!hex 61ed95\n!sleep 0.2\n!hex 9cff62").text == "a한\ufffdb"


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


def test_a_timeout_ends_the_whole_tree_and_keeps_the_partial_text(world):
    kinds = ("group", "session", "hidden")
    helpers = "".join(f"!helper {kind} {world.root / kind}\n" for kind in kinds)
    error = world.failure(f"!say so far\n!stubborn\n{helpers}!sleep 50", timeout=3)
    assert error.error_type == "timeout"
    assert error.partial_text == "so far"
    assert not any(alive(pid_from(world.root / kind)) for kind in kinds)
    assert world.job_files() == []


@pytest.mark.parametrize("kind", ["group", "session", "hidden"])
def test_a_helper_that_outlives_the_cli_is_ended(world, kind):
    assert world.ask(f"!helper {kind} {world.root}/pid\n!say done").text == "done"
    assert not alive(pid_from(world.root / "pid"))


@pytest.mark.parametrize(
    ("prompt", "error_type", "says"),
    [
        ("!say  ", "empty_response", "without an answer"),
        ("!complain Error: not logged in", "authentication", "not logged in"),
        ("!complain HTTP 429\n!exit 1", "rate_limit", "429"),
        ("!complain broken at line 429\n!exit 2", "execution", "exited with code 2"),
        ("!say half\n!shell kill -9 $PPID", "execution", "signal 9"),
        ("x" * ((8 << 20) + 1), "too_large", "8,388,608 bytes"),
        (" ", "invalid_params", "empty"),
    ],
    ids=range(7),
)
def test_no_failure_passes_for_success_or_leaves_a_file(world, prompt, error_type, says):
    error = world.failure(prompt)
    assert error.error_type == error_type
    assert says in error.message
    assert world.job_files() == []


def test_a_missing_agent_comes_with_its_cure(world):
    assert "npm install -g @openai/codex" in world.failure("hi", "Codex").suggestion
    assert "Did you mean 'gemini'?" in world.failure("hi", "gemnii").message
    write(world.bin / "fake", "#!/no/such/interpreter\n")
    assert "`#!` line" in world.failure("hi").suggestion


def test_a_model_cannot_smuggle_in_a_flag(world):
    assert world.failure("hi", model="--yolo").error_type == "invalid_params"


def test_agents_may_call_agents_only_two_deep(world):
    def nested(prompt):
        script = write(world.root / f"prompt-{len(prompt)}", prompt)
        return f"!shell {SCRIPTS}/parley ask -a fake <{script} 2>&1"

    assert world.ask(nested("!say second")).text == "second\n"
    assert "only 2 levels deep" in world.ask(nested(nested("!say third"))).text


def test_a_session_is_held_to_its_own_limits(world):
    (world.project / "way-out").symlink_to(world.user_home)
    client = world.client(max_access="read", roots=[world.project])
    for options in ({"cwd": world.project, "access": "write"}, {"cwd": world.root}, {"cwd": world.project / "way-out"}):
        with pytest.raises(ParleyError) as caught:
            client.ask("hi", agent="echo", **options)
        assert caught.value.error_type == "forbidden"
    assert client.ask("hi", agent="echo", cwd=world.project).text == "hi"


def test_a_broken_config_stops_work_until_it_is_mended(world):
    world.start().configure("max_access = ")
    assert "config.toml: Invalid value (at line 1" in world.failure("hi", "echo").message
    world.configure()
    assert world.ask("hi", "echo").text == "hi"


def test_versions_are_probed_again_only_when_the_executable_changes(world):
    client = world.client()
    probes = world.user_home / "version-probes"
    for _ in range(2):
        agents = {agent.name: agent for agent in client.agents().agents}
    assert agents["fake"].installed is True
    assert agents["fake"].version == "1.2.3"
    assert agents["fake"].read_only_enforced is False
    assert agents["qwen"].installed is False
    assert agents["qwen"].version is None
    assert agents["qwen"].read_only_enforced is True
    assert len(probes.read_text().split()) == 1
    os.utime(world.bin / "fake", (1, 1))
    client.agents()
    assert len(probes.read_text().split()) == 2


def test_versions_are_probed_side_by_side(world):
    for name, other in (("claude", "codex"), ("codex", "claude")):  # neither can finish before the other starts
        script = f'#!/bin/sh\n: > "$HOME/{name}"\nuntil [ -e "$HOME/{other}" ]; do :; done\necho 4.5'
        write(world.bin / name, script).chmod(0o755)
    assert [a.version for a in world.client().agents().agents if a.name in ("claude", "codex")] == ["4.5", "4.5"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere /dev/stdout is the same open file")
def test_an_answer_that_overwrote_itself_is_no_success(world):
    assert world.failure("!line Do NOT deploy this.\n!shell echo Deploy >/dev/stdout").error_type == "truncated"
    assert world.ask("!shell echo whole >/dev/stdout").text == "whole\n"
