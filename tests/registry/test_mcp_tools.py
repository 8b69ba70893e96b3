"""The registry as a model reaches it through the MCP bridge."""

import pytest

from parley import ParleyError


def test_the_mcp_tools_are_off_by_default_and_held_to_the_session(world, mail):
    host = world.bridge()
    paths = {"server_name": "mail", "tools": "tools.py", "scan_dir": "mail"}
    assert "'registry'" in host.error("tools/call", {"name": "registry_check", "arguments": paths})["message"]
    world.configure('extra_tools = ["registry"]')
    assert host.tool("registry_check", **paths)["ok"]
    assert host.tool("registry_context", **paths)["context"]["modules"] == ["box"]
    assert host.tool("registry_generate", fails=True, output="server.py", **paths)["error_type"] == "forbidden"
    assert host.tool("registry_check", fails=True, **paths | {"scan_dir": ".."})["error_type"] == "forbidden"
    with pytest.raises(ParleyError, match="may not use"):
        world.client(max_access="read").registry_context(
            server_name="a", tools=mail.folder / "tools.py", mode="runtime"
        )
