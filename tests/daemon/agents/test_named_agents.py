"""Model presets and roles."""

import json


def test_a_named_agent_has_its_own_model_and_instructions_and_shares_its_bases_limits(world):
    world.configure('[agents.role]\nbase = "fake"\nmodel = "Big"\ninstructions = "the-instructions"')
    facts = json.loads(world.ask("!describe", "role").text)
    assert facts["env"]["PARLEY_MODEL"] == "Big"
    assert facts["prompt"] == "the-instructions\n\n!describe"
    assert json.loads(world.ask("!describe", "ROLE:Small:7b").text)["env"]["PARLEY_MODEL"] == "Small:7b"
    assert "role" not in world.client().ask_panel("!say ok").agents
    world.failure("!complain HTTP 429\n!exit 1", "role")
    assert "has run out of quota" in world.failure("!say ok").message


def test_a_base_that_is_misspelt_stops_the_agent(world):
    world.configure('[agents.role]\nbase = "cluade"\n[agents.other]\nbsae = "claude"')
    assert "Did you mean 'claude'" in world.failure("hi", "role").message
    assert "Did you mean 'base'" in world.failure("hi", "other").message
    assert "no model's name" in world.failure("hi", "fake:--yolo").message


def test_a_built_in_cli_as_a_plain_command_gets_a_warning_with_the_cure(world):
    world.install_fake("claude")
    world.configure('[agents.opus]\ncommand = "claude"\nmodel = "opus"')
    assert 'Write `base = "claude"`' in world.ask("!say ok", "opus").warnings[0]
    assert 'Write `base = "claude"`' in world.parley("doctor", code=1).stdout
