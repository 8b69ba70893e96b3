"""The `demo` agent."""

import pytest

from support.world import write


def test_it_is_listed_but_used_only_when_named(world):
    world.custom_agents = {}
    world.configure()
    found = world.client().agents()
    assert [each.name for each in found.agents if each.installed and each.name != "local"] == ["demo"]
    assert found.default != "demo"
    assert "demo" not in [each["name"] for each in world.bridge().tool("list_agents")["clis"]]
    assert "!answer TEXT" in world.ask("hello", "demo").text


def test_a_users_own_agent_of_that_name_stays_theirs(world):
    write(world.bin / "demo", "#!/bin/sh\necho mine").chmod(0o755)
    world.configure("[agents.demo]")
    assert world.ask("!answer built in", "demo").text == "mine\n"


def test_it_streams_and_answers(world):
    assert world.ask("!stream one two\r\n!answer a\\nb", "demo").text == "one two\na\nb"


def test_it_edits_only_with_write_access_and_only_in_its_folder(world):
    (world.project / "link").symlink_to(world.root)
    orders = "!edit in/side text\n!edit ../outside x\n!edit link/outside x\n!edit .git/config x"
    world.ask(orders, "demo")
    assert not (world.project / "in").exists()
    answer = world.ask(orders, "demo", access="write")
    calls = [each.status for each in world.client().events(answer.job_id).events if each.kind == "tool"]
    assert calls == ["completed", "failed", "failed", "failed"]
    assert (world.project / "in/side").read_text() == "text\n"
    assert not (world.root / "outside").exists()


@pytest.mark.parametrize(
    ("prompt", "error_type", "words"),
    [
        ("!fail timeout", "timeout", "told it to fail"),
        ("!fail rate_limit 60", "rate_limit", "told it to fail"),
        ("!fail oddly", "execution", "takes one of"),
        ("!dance", "execution", "no order !dance"),
        ("!wait soon", "execution", "script is wrong"),
        ("!play /etc/passwd", "execution", "not a file of the working folder"),
    ],
)
def test_it_fails_on_request_and_on_a_wrong_script(world, prompt, error_type, words):
    error = world.failure(prompt, "demo")
    assert error.error_type == error_type
    assert words in error.message


def test_it_plays_the_section_of_a_file_that_fits_its_prompt(world):
    write(
        world.project / "script.txt",
        "\ufeff!answer otherwise\r\n!when red\r\n!answer stop\r\n!when green\r\n!answer go",
    )
    answers = [world.ask(f"It is {colour}. !play script.txt", "demo").text for colour in ("green", "red", "blue")]
    assert answers == ["go", "stop", "otherwise"]
