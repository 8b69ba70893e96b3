"""The size of the list of tools, which a host sends to its model with every request."""

import json


def test_the_default_tools_fit_in_twelve_kilobytes(world):
    host = world.bridge()
    assert len(json.dumps(host.result("tools/list", {"_meta": host.meta}))) < 12_000
