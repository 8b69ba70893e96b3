"""Counting each agent's jobs and tokens."""

import json


def test_usage_counts_jobs_by_day_and_shows_what_is_unknown_as_that(world):
    world.client().ask_panel("!say ok", agents=["fake", "echo"])
    world.ask("hi", "echo")
    echo = json.loads(world.parley("usage", "--json", "--since", "2h").stdout)["agents"][-1]
    assert echo["jobs"] == sum(day["jobs"] for day in echo["days"]) == 2
    assert echo["input_tokens"] is None
    assert "unknown" in world.parley("usage").stdout
    assert "12h, 7d" in world.parley("usage", "--since", "soon", code=2).stderr
