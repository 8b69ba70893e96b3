"""The size of the list of tools, which a host sends to its model with every request."""

import json


def test_the_default_tools_fit_in_twelve_kilobytes(world):
    host = world.bridge()
    assert len(json.dumps(host.result("tools/list", {"_meta": host.meta}))) < 12_000


def test_asking_verifying_reviewing_and_delegating_are_always_loaded(world):
    host = world.bridge()
    tools = host.result("tools/list", {"_meta": host.meta})["tools"]
    loaded = {tool["name"] for tool in tools if tool.get("_meta", {}).get("anthropic/alwaysLoad")}
    assert loaded == {"use_agent", "verify_changes", "review_changes", "delegate_task"}
