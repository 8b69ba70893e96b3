"""A mistake in a config file never makes Parley do more than the user allowed."""

import json

import pytest

from support.world import write


def test_a_broken_config_stops_work_until_it_is_mended(world):
    world.start().configure("max_access = ")
    assert "config.toml: Invalid value (at line 1" in world.failure("hi", "echo").message
    world.configure()
    assert world.ask("hi", "echo").text == "hi"


@pytest.mark.parametrize(
    "spoil",
    [lambda text: text.replace("false", '"flase"'), lambda text: text.replace("bled", "beld"), lambda text: text + "]"],
)
def test_a_broken_edit_never_switches_consultations_back_on(world, spoil):
    raw = world.raw().shake_hands()
    project = world.project / "gemini-config.json"

    def is_refused():
        reply = raw.reply_to(raw.start("gemini.consult", {"query": "hi", "cwd": str(world.project)}))
        return reply["result"]["status"] == "disabled" if "result" in reply else reply["error"]["code"] == 1012

    for path, text in ((project, json.dumps({"enabled": False})), (world.home.config, "[gemini]\nenabled = false")):
        for version in (text, text.replace("false", "[]"), spoil(text)):
            write(path, version)
            assert is_refused()
        world.signal()  # and the next daemon never saw the good version
        raw = world.raw().shake_hands()
        assert is_refused()
        path.unlink()


@pytest.mark.parametrize("slip", ['extra_args = "--mode plan"', 'args = ["--plan"]', 'env_var = {URL = "x"}'])
def test_an_agent_is_not_started_without_a_setting_that_was_mistyped(world, slip):
    world.configure(f"[agents.fake]\n{slip}\n")
    error = world.failure(f"!count {world.root}/runs")
    assert error.error_type == "configuration"
    assert slip.split()[0] in error.message
    assert not (world.root / "runs").exists()
    assert world.ask("hi", "echo").text == "hi"


@pytest.mark.parametrize("slip", ['store_prompts = "flase"', "store_promts = false", "[gemini]\nstore_prompts = false"])
def test_a_mistyped_store_prompts_stores_none_even_in_a_new_daemon(world, slip):
    world.configure(slip)
    assert world.client().job(world.ask("hi", "echo").job_id, with_prompt=True).prompt is None


def test_no_agent_runs_while_the_table_of_agents_is_misspelt(world):
    world.configure('[agent.echo]\nenv_vars = {URL = "x"}')
    assert "Did you mean 'agents'?" in world.failure("hi", "echo").message
