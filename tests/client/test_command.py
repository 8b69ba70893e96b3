import contextlib
import json
import os
import pty
import re

from support.world import write


def on_a_terminal(world, *arguments, **env):
    ours, theirs = pty.openpty()
    env = {**world.env, "TERM": "xterm-256color", "COLUMNS": "100", **env}
    process = world.popen("parley", *arguments, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    with contextlib.suppress(OSError):  # how Linux reports the end
        while data := os.read(ours, 65536):
            screen += data
    os.close(ours)
    assert process.wait() == 0
    return screen.decode()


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


def test_a_terminal_gets_a_status_line_and_markdown(world):
    screen = on_a_terminal(world, "ask", "-a", "fake", "!sleep 0.5\n!say **bold** Vec<String> [red]x[/red]")
    assert re.search(r"fake \d+s", screen)
    assert "\x1b[1mbold\x1b[0m Vec<String> [red]x[/red]" in screen


def test_no_color_is_honoured(world):
    colour = re.compile(r"\x1b\[[0-9;]*3[0-8][0-9;]*m")
    assert colour.search(on_a_terminal(world, "ask", "-a", "echo", "`code`"))
    assert not colour.search(on_a_terminal(world, "ask", "-a", "echo", "`code`", NO_COLOR="1"))


def test_a_narrow_terminal_loses_no_text_and_no_job_id(world):
    screen = on_a_terminal(world, "ask", "-a", "echo", f"__init__.py\n\n|a|b|\n|-|-|\n|{'q' * 99}|c|", COLUMNS="60")
    assert "__init__.py" in screen
    assert screen.replace("queued", "").count("q") == 99  # the status line may have shown that word
    assert world.client().jobs().jobs[0].job_id[:12] in on_a_terminal(world, "jobs", COLUMNS="60")


def test_an_agent_cannot_drive_the_terminal(world):
    attack = "a\x1b]52;c;aGk=\x07b\x1b[6nc\x9b6nd\re&#27;[6n <http://x/%1B%5B6n> ![<http://x/%1B%5B6n>](y)"
    for screen in (
        on_a_terminal(world, "ask", "-a", "echo", attack),
        world.parley("ask", "-a", "echo", attack).stdout,
        world.parley("ask", "-a", "echo", "--json", attack).stdout,
        world.parley("ask", "-a", "fake", f"!complain {attack}\n!exit 1", code=1).stderr,
    ):
        assert "52;c;aGk=" in screen
        assert not re.search("\x1b\\]52|\x1b\\[6n|\x07|\x9b|d\re", screen)


def test_consult_prints_the_opinion_or_says_that_it_is_off(world):
    world.configure('[gemini]\ncli_command = "echo"\nenabled = false')
    assert "--force" in world.parley("consult", "why?", code=1).stderr
    assert "Context:\npiped\n\nQuestion:\nwhy?" in world.parley("consult", "--force", "why?", stdin="piped").stdout


def test_agents_shows_what_is_installed_and_how_to_get_the_rest(world):
    table = world.parley("agents").stdout
    assert re.search(r"fake \(default\) +1\.2\.3 +not enforced", table)
    assert re.search(r"codex +not installed +enforced +none +file +Install it with", table)


def test_daemon_start_status_and_stop(world):
    assert "not running" in world.parley("daemon", "status", code=1).stdout
    assert (
        f"pid {json.loads(world.parley('daemon', 'start', '--json').stdout)['pid']}"
        in world.parley("daemon", "status").stdout
    )
    world.parley("daemon", "stop")
    assert not world.is_up()
    assert "not running" in world.parley("daemon", "stop").stdout


def test_a_panel_shows_a_line_for_each_agent_then_the_answers_with_their_times(world):
    screen = on_a_terminal(world, "ask", "-a", "echo", "-a", "fake", "!sleep 0.7\n!say slow")
    assert re.search(r"echo: done.*\r\n.*fake: starting", screen)
    assert re.search(r"fake · \d\.\d s.*slow", screen, re.S)
