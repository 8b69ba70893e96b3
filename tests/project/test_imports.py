"""Imports point one way."""

import ast

import pytest

from support.world import ROOT

OURS = {"parley", "parley_daemon", "parley_mcp", "parley_protocol"}
IO = {"asyncio", "socket", "subprocess", "sqlite3", "threading", "shutil"}


def imports(folder):
    paths = list((ROOT / folder).rglob("*.py"))
    assert paths
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("protocol", OURS - {"parley_protocol"} | IO),
        ("clients/python", {"parley_daemon", "parley_mcp", "jsonrpcserver"}),
        ("bridge_mcp", {"parley_daemon", "jsonrpcserver", "mcp"}),
        ("daemon", {"parley", "parley_mcp"}),
        ("daemon/parley_daemon/registry", {"parley_daemon.agents", "parley_daemon.jobs"}),
        ("daemon/parley_daemon/repl", {"parley_daemon.agents", "parley_daemon.jobs"}),
        ("daemon/parley_daemon/server", {"parley_daemon.agents", "parley_daemon.jobs", "parley_daemon.gemini"}),
        (
            "daemon/parley_daemon/agents",
            {"parley_daemon.server", "parley_daemon.jobs", "parley_protocol.methods", "parley_protocol.envelope"},
        ),
    ],
)
def test_a_package_imports_nothing_that_it_should_not_know(folder, forbidden):
    prefixes = tuple(f"{name}." for name in forbidden)
    assert [name for name in imports(folder) if f"{name}.".startswith(prefixes)] == []
