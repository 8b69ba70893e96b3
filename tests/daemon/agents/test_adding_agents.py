import json

import pytest

from parley import ParleyError
from support.world import write


def test_add_and_remove_persist_and_keep_the_rest_of_the_file(world):
    world.configure("# mine\nmax_jobs = 3  # no more\n")
    before = world.home.config.read_text()
    hostile = 'a"\n[agents.evil]\n\\'
    world.parley("agents", "add", "Shout", "--env", "A=b=c", "--", "fake", "-x", hostile)
    world.signal()
    seen = json.loads(world.ask("!describe", "shout").text)
    assert seen["argv"] == ["-x", hostile]
    assert seen["env"]["A"] == "b=c"
    assert world.home.config.read_text().startswith(before)
    world.parley("agents", "remove", "SHOUT")
    assert world.home.config.read_text().strip() == before.strip()
    assert "is built in" in world.parley("agents", "remove", "claude", code=1).stderr


def test_a_name_in_use_is_replaced_only_on_request(world):
    raw = world.raw().shake_hands()
    new = {"name": "new", "command": "cat"}
    world.home.config.unlink()
    assert raw.result("agents.add", new) == raw.result("agents.add", new) == {**new, "installed": True}
    for name in ("new", "claude"):
        assert "already" in raw.error("agents.add", {"name": name, "command": "fake"})["message"]
    raw.result("agents.add", {"name": "new", "command": "fake", "replace": True})
    assert world.ask("!say hi", "new").text == "hi"


@pytest.mark.parametrize(
    "content",
    [
        {"_comment": "x", "_off": {"command": "no"}, "mine": {"command": "cat", "timeout": "60", "colour": "red"}},
        [{"name": "mine", "command": "cat", "timeout": 60, "colour": "red"}],
    ],
    ids=["object", "list"],
)
def test_both_shapes_of_custom_clis_are_read(world, content):
    done = world.parley("agents", "add", "--from", write(world.root / "custom_clis.json", content))
    assert done.stdout == "Added mine.\n"
    assert "unknown key 'colour'" in done.stderr
    assert '[agents.mine]\ncommand = "cat"\ntimeout = 60' in world.home.config.read_text()


def test_a_bad_entry_adds_nothing(world):
    source = write(world.root / "custom_clis.json", [{"name": "good", "command": "cat"}, {"name": "bad"}])
    assert "agent 'bad' needs" in world.parley("agents", "add", "--from", source, code=1).stderr
    assert "good" not in world.home.config.read_text()


def test_add_agent_is_off_until_the_user_names_it(world):
    host = world.bridge()
    arguments = {"name": "new", "command": "cat"}
    assert "extra_tools" in host.error("tools/call", {"name": "add_agent", "arguments": arguments})["message"]
    with pytest.raises(ParleyError, match="may not use add_agent"):
        world.client(roots=[world.project]).call("agents.add", arguments)
    world.configure('extra_tools = ["add_agent"]')
    assert "add_agent" in [tool["name"] for tool in host.result("tools/list")["tools"]]
    assert host.tool("add_agent", **arguments)["success"]
    assert host.tool("use_agent", cli_name="new", message="hi")["response"] == "hi"


def test_args_pass_only_what_is_supported(world):
    world.configure('[agents.fake]\nsupported_args = ["--depth", "-v", "--yolo"]')
    host = world.bridge()
    args = ["--depth", "3", "-v", "--depth=4"]
    assert (
        json.loads(host.tool("use_agent", cli_name="fake", message="!describe", args=args)["response"])["argv"] == args
    )
    for bad in (["--other"], ["stray"], ["--depth=1", "stray"], ["--depth", "--other"], ["--yolo"], ["-v", "yolo"]):
        assert repr(bad[-1]) in host.tool("use_agent", fails=True, cli_name="fake", message="hi", args=bad)["error"]


def test_no_config_lets_args_widen_a_built_in_agents_access(world):
    world.install_fake("codex")
    world.configure('[agents.codex]\nsupported_args = ["-c", "-s", "-m"]')
    for bad in (["-c", "x=1"], ["-s", "workspace-write"], ["-m"], ["-m=-s"]):
        assert world.failure("hi", "codex", args=bad).error_type == "forbidden"


def test_extra_args_that_may_widen_access_end_the_claim_of_read_only(world):
    world.configure('[agents.gemini]\nextra_args = ["--yolo"]')
    assert not next(agent for agent in world.client().agents().agents if agent.name == "gemini").read_only_enforced


def test_an_edit_never_changes_what_the_rest_of_the_file_means(world):
    write(
        world.home.config, "agents.gemini.warm = false\nstore_prompts = false\n[agents.a]\n\n# about gemini\n[gemini]\n"
    )
    world.parley("agents", "add", "b", "--", "cat")
    world.parley("agents", "remove", "a")
    assert "by hand" in world.parley("agents", "remove", "gemini", code=1).stderr
    assert world.outcome(world.ask("secret", "b").job_id).summary == ""
    assert "# about gemini\n[gemini]" in world.home.config.read_text()
