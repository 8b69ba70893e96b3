"""What the command shows on a terminal."""

import contextlib
import os
import pty
import re


def on_a_terminal(world, *arguments, go_at=None, **env):
    """Run `parley` on a terminal, and return what it showed. The file `go` is made once that matches `go_at`."""
    ours, theirs = pty.openpty()
    env = {**world.env, "TERM": "xterm-256color", "COLUMNS": "100", **env}
    process = world.popen("parley", *arguments, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    with contextlib.suppress(OSError):  # how Linux reports the end
        while data := os.read(ours, 65536):
            screen += data
            if go_at and re.search(go_at, screen.decode(errors="replace")):
                (world.root / "go").touch()
    os.close(ours)
    assert process.wait() == 0
    return screen.decode()


def test_a_terminal_gets_a_status_line_and_markdown(world):
    status = r"fake \d+s"
    prompt = f"!wait {world.root}/go\n!say **bold** Vec<String> [red]x[/red]"
    screen = on_a_terminal(world, "ask", "-a", "fake", prompt, go_at=status)
    assert re.search(status, screen)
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


def test_a_panel_shows_a_line_for_each_agent_then_the_answers_with_their_times(world):
    lines = r"echo: done.*\r\n.*fake: starting"
    screen = on_a_terminal(world, "ask", "-a", "echo", "-a", "fake", f"!wait {world.root}/go\n!say slow", go_at=lines)
    assert re.search(lines, screen)
    assert re.search(r"fake · \d+\.\d s.*slow", screen, re.S)


def test_watching_a_panel_draws_its_members_as_a_tree_and_then_prints_its_text(world):
    prompt = f"!wait {world.root}/go\n!say slow"
    job_id = world.parley("ask", "--detach", "-a", "echo,fake", prompt).stdout.strip()
    tree = r"panel .*\r\n.*├ echo .*answered.*\r\n.*└ fake .*starting"
    screen = on_a_terminal(world, "jobs", "watch", job_id, go_at=tree)
    assert re.search(rf"{tree}[\s\S]*## fake\s+slow", screen)
    assert world.home.log.read_text().count("jobs.list") == 2  # once for the recent jobs and once for the active
