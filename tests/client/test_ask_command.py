"""`parley ask` and `parley consult`: their input, their choice of agent and their failures."""

import json
import subprocess

import pytest

from support.world import write


def test_ask_joins_the_prompt_the_files_and_the_pipe(world):
    write(world.project / "a.py", "x = 1")
    done = world.parley("ask", "-a", "echo", "-f", "a.py", "what", "is", "this?", stdin="piped")
    assert done.stdout == "what is this?\n\nFile: a.py\nx = 1\n\npiped\n"
    assert done.stderr == ""


def test_ask_without_an_agent_takes_the_configured_one_or_the_first_installed(world):
    assert json.loads(world.parley("ask", "--json", "!say hi").stdout)["agent"] == "fake"
    world.configure('default_agent = "echo"')
    assert json.loads(world.parley("ask", "--json", "hi").stdout)["agent"] == "echo"


def test_ask_with_nothing_installed_says_how_to_get_something(world):
    world.configure('[agents.local]\ncommand = "absent"')
    world.env["PATH"] = str(world.project)
    assert "npm install -g" in world.parley("ask", "hi", code=1).stderr


def test_a_failure_exits_non_zero_with_cause_cure_and_partial_text(world):
    arguments = ("ask", "-a", "fake", "!say half\n!complain boom\n!exit 4")
    done = world.parley(*arguments, code=1)
    assert done.stdout == "half\n"
    assert "exited with code 4. boom\nRun the CLI by hand" in done.stderr
    assert json.loads(world.parley(*arguments, "--json", code=1).stdout)["error_type"] == "execution"


def test_a_binary_attachment_is_refused_by_name(world):
    (world.project / "a.png").write_bytes(b"\x89PNG\0")
    assert "a.png: it is neither text nor" in world.parley("ask", "-a", "echo", "-f", "a.png", "hi", code=1).stderr


def test_consult_prints_the_opinion_or_says_that_it_is_off(world):
    world.configure('[gemini]\ncli_command = "echo"\nenabled = false')
    assert "--force" in world.parley("consult", "why?", code=1).stderr
    assert "Context:\npiped\n\nQuestion:\nwhy?" in world.parley("consult", "--force", "why?", stdin="piped").stdout


@pytest.mark.cold_start
def test_the_time_out_covers_a_silent_stdin_and_a_flag_skips_it(world):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    waiting = world.popen("parley", "ask", "-a", "echo", "--timeout", "0.3", "hi", **options)
    skipping = world.popen("parley", "ask", "-a", "echo", "--no-stdin", "hi", **options)
    assert b"did not end within 0.3 s" in waiting.stderr.read()
    assert waiting.wait() == 1
    assert skipping.stdout.read() == b"hi\n"
