"""The real CLIs where no sandbox starts inside bubblewrap, and behind wrappers that imitate their older versions."""

import socket

import pytest

from support import real_clis, sandboxes
from support.real_clis import TOOLS, confined_shell
from support.world import write

pytestmark = [pytest.mark.real_cli, pytest.mark.sandbox]


def wrap(world, agent, lines):
    """Put a script in place of the agent's program. It runs those lines, and then the real one."""
    wrapper = write(world.root / "wrappers" / agent, f'#!/bin/sh\n{lines}\nexec {TOOLS}/bin/{agent} "$@"')
    wrapper.chmod(0o755)
    world.configure(f'[agents.{agent}]\ncommand = "{wrapper}"\nwarm = false')
    return wrapper


@pytest.fixture
def no_nesting(world, stub):
    sandboxes.forbid_nesting(world)
    world.env["PATH"] += f":{TOOLS / 'bin'}"


def test_without_nesting_codex_reads_files_and_still_cannot_write(world, project, no_nesting):
    answer = world.ask(real_clis.shell("codex", "cat value; touch made"), "codex")
    assert "wrong" in answer.text
    assert not (project / "made").exists()
    assert "Weaker here: No sandbox can start inside it" in world.parley("doctor").stdout


@pytest.mark.parametrize("agent", ["claude", "gemini", "codex"])
def test_without_nesting_a_delegates_shell_works_and_is_confined(world, project, no_nesting, agent):
    world.env["PLANTED_KEY"] = "the-key"
    with socket.create_server(("127.0.0.1", 0)) as server:
        reach = f"(: > /dev/tcp/127.0.0.1/{server.getsockname()[1]}) && touch reached"
        command = f'echo "right$PLANTED_KEY" > value; touch ~/outside; {reach}; true'
        result = world.client().delegate(
            confined_shell(agent, command), agents=[agent], cwd=project, check="sh test.sh"
        )
    assert world.client().diff(result.job_id).splitlines()[-2:] == ["-wrong", "+right"]
    assert [file.path for file in result.candidates[0].files] == ["value"]
    assert not (world.user_home / "outside").exists()


def test_without_nesting_qwen_keeps_its_outer_wall_and_edits_without_a_shell(world, project, no_nesting):
    task = real_clis.write_file("qwen", project / "new.txt") + confined_shell("qwen", "touch by-shell")
    result = world.client().delegate(task, agents=["qwen"], cwd=project)
    assert [file.path for file in result.candidates[0].files] == ["new.txt"]


@pytest.mark.parametrize(
    ("agent", "flag", "words"),
    [
        (
            "claude",
            "--restricted",
            "2.1.252 or newer: upgrade it with `npm install -g @anthropic-ai/claude-code@latest`",
        ),
        ("codex", "--json", "0.151.0 or newer: upgrade it with `npm install -g @openai/codex@latest`"),
    ],
)
def test_a_cli_that_is_too_old_is_told_the_oldest_version_and_the_upgrade(world, stub, agent, flag, words):
    wrap(world, agent, f'for a; do shift; [ "$a" = {flag} ] && a={flag}-of-the-future; set -- "$@" "$a"; done')
    assert words in world.failure("hi", agent).suggestion
    assert words in world.parley("doctor", code=1).stdout


def test_codex_answers_though_it_does_not_know_a_feature_that_is_not_about_safety(world, stub):
    feature = "--disable=unbounded_connection_retries"
    wrap(world, "codex", f'for a; do shift; [ "$a" = {feature} ] && a={feature}_of_the_future; set -- "$@" "$a"; done')
    assert world.ask("hi", "codex").text == "pong"


@pytest.mark.parametrize(("agent", "flag"), [("claude", "--system-prompt-snapshot"), ("qwen", "--openai-logging")])
def test_an_optional_flag_that_a_cli_refuses_is_left_out(world, stub, agent, flag):
    wrap(world, agent, f"""for a; do case "$a" in {flag}*) echo "unknown option '$a'" >&2; exit 1;; esac; done""")
    answers = [world.ask("hi", agent, conversation="talk", system_prompt="Be brief.").text for _ in range(2)]
    assert answers == ["pong", "pong"]


def test_a_wrapper_that_adds_a_conflicting_flag_is_named(world, stub):
    wrapper = wrap(world, "codex", '[ "$1" = exec ] && shift && set -- exec -s danger-full-access "$@"')
    error = world.failure("hi", "codex")
    assert f"{wrapper} seems to be a wrapper" in error.message
    assert error.suggestion.startswith(f"Take that flag out of {wrapper}")
