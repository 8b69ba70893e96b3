"""Writes small projects for the registry, and checks or serves them."""

from support.generated_server import serve
from support.world import write

HEAD = "from abc import *\nfrom typing import *\nfrom pydantic import *\nfrom parley import mcp_service\n"
OBJECT = {"type": "object"}


def tool(name, method=None, **properties):
    return {"name": name, "mcp_service": method, "inputSchema": {"properties": properties}}


def lay_out(folder, files, tools, hidden=None, **options):
    """Write a project, and return the parameters that describe it. With `tools` None, it has no tool file."""
    for name, text in files.items():
        write(folder / name, HEAD + text)
    write(folder / "tool_internal_args.json", hidden or {})
    if tools is None:
        return {"scan_dir": str(folder), **options}
    return {"server_name": "s", "tools": str(write(folder / "tools.json", tools)), **options}


def said(client, params):
    """Check a project, and return each diagnostic as "severity: message"."""
    return [f"{each['severity']}: {each['message']}" for each in client.call("registry.check", params)["diagnostics"]]


def generate(world, params):
    rendered = world.client().call("registry.render", {**params, "output": str(world.root / "out/server.py")})
    assert rendered["state"] in ("written", "unchanged"), rendered["diagnostics"]
    return world.root / "out/server.py"


def call_generated(world, params, *calls):
    return serve(world, generate(world, params), *calls)[1]
