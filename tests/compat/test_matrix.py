"""Runs each cell of the tables in COMPATIBILITY.md, and compares it with what is expected here.

A table must also show what the run gave. `--write-matrix` rewrites it, but only from a run that met the expectations.
"""

import contextlib
import shutil
from functools import partial

import pytest

from compat import clients, programs
from compat.releases import RELEASES, TODAY, needs_history
from parley_protocol.versions import PROTOCOLS
from support import real_clis
from support.account_stub import AccountStub
from support.dashboard import build_dashboard
from support.repository import commit
from support.tables import check_table
from support.world import World

pytestmark = [pytest.mark.real_cli, pytest.mark.timeout(900)]

# The features of a client or a daemon, by the newest protocol version that it speaks.
FEATURES = {
    "1.0.0": ["answers", "consultations"],
    "1.1.0": ["answers", "consultations", "jobs", "conversations"],
    "1.2.0": ["answers", "consultations", "jobs", "conversations", "panels", "code"],
    "1.3.0": ["answers", "consultations", "jobs", "conversations", "panels", "code", "delegation"],
    "1.4.0": ["answers", "consultations", "jobs", "conversations", "panels", "code", "delegation", "changes"],
}
MISSING_CAPABILITY = -32002
PARSE_ERROR = -32700
INCOMPATIBLE_VERSION = -32001


@pytest.fixture
def publish(request):
    return partial(check_table, "COMPATIBILITY.md", write=request.config.option.write_matrix)


def expected_of_clients(daemon):
    """Return what each client must get from that daemon: all of its own features that the daemon has too."""

    def shared(protocol, among=FEATURES[TODAY.protocol]):
        return {feature: feature in FEATURES[daemon.protocol] for feature in FEATURES[protocol] if feature in among}

    has_jobs = "jobs" in FEATURES[daemon.protocol]
    return {
        **{f"Python client {release.version}": shared(release.protocol) for release in RELEASES},
        **{f"Bridge {release.version}": shared(release.protocol, clients.TOOL_CALLS) for release in RELEASES},
        **{f"TypeScript client {release.version}": shared(release.protocol) for release in clients.WITH_TYPESCRIPT},
        "Go dashboard": shared(TODAY.protocol, ("jobs", "changes")) if has_jobs else MISSING_CAPABILITY,
        **{f"Raw frames, protocol {protocol}": shared(protocol) for protocol in PROTOCOLS},
        "Raw frames, Content-Length": PARSE_ERROR if daemon.protocol in ("1.0.0", "1.1.0") else {"ping": True},
        "A future minor, protocol 1.99.0": shared(TODAY.protocol) | {"telepathy": False},
        "A future major, protocol 2.0.0": INCOMPATIBLE_VERSION,
    }


def results_of_clients(world, daemon, dashboard):
    """Start that release's daemon, and return what each client gets from it."""
    world.configure(f'max_access = "write"\n{clients.CONFIG}')  # for a host to delegate where there is no sandbox
    (world.bin / "git").symlink_to(shutil.which("git"))
    commit(world.project, {"file": "text"})
    daemon.start_daemon(world)
    busy = world.raw().shake_hands()  # or a newer client would replace it
    busy.start("agents.run", {"agent": "fake", "prompt": "!sleep 900", "timeout": 900})
    pid = world.pid
    results = clients.try_every_client(world, FEATURES, dashboard)
    assert world.pid == pid
    assert busy.result("daemon.status")["protocols"][-1] == daemon.protocol
    return results


def as_cell(result):
    if isinstance(result, int):
        return f"refused: {result}"
    lost = [feature for feature, worked in result.items() if not worked]
    return f"degraded: no {', '.join(lost)}" if lost else "full"


def test_every_protocol_version_has_a_release():
    assert tuple(dict.fromkeys(release.protocol for release in RELEASES)) == PROTOCOLS


@needs_history
@pytest.mark.toolchain
def test_clients_against_daemons(world, publish):
    dashboard = build_dashboard(world.root)
    rows = {}
    for daemon in RELEASES:
        (world.root / daemon.version).mkdir()
        with contextlib.closing(World(world.root / daemon.version)) as own:
            results = results_of_clients(own, daemon, dashboard)
        assert results == expected_of_clients(daemon), f"with daemon {daemon.version}"
        for client, result in results.items():
            rows.setdefault(client, {})[f"Daemon {daemon.version}"] = as_cell(result)
    publish("versions", "Client", rows)


def test_hosts_against_mcp_revisions(world, stub, publish):
    rows = programs.host_rows(world, stub)
    revisions = ("2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
    hosts = ("Python SDK", "TypeScript SDK", "claude", "codex")
    assert rows == {host: dict.fromkeys(revisions, "full") for host in hosts}
    publish("mcp", "Host", programs.with_versions(rows))


def test_the_ai_clis(world, publish):
    with AccountStub() as stub:
        real_clis.connect(world, stub.url)
        real_clis.connect_others(world, stub.url)
        rows = programs.cli_rows(world, stub)
    assert rows == {
        "claude": {"One-shot": "full", "Warm, over ACP": "not used", "Subscription": "full"},
        "gemini": {"One-shot": "full", "Warm, over ACP": "full", "Subscription": "full"},
        "codex": {"One-shot": "full", "Warm, over ACP": "not used", "Subscription": "full"},
        "qwen": {"One-shot": "full", "Warm, over ACP": "full", "Subscription": "full"},
        "opencode": {"One-shot": "not used", "Warm, over ACP": "full", "Subscription": "not tested"},
        "copilot": {"One-shot": "not used", "Warm, over ACP": "full", "Subscription": "not tested"},
    }
    publish("clis", "CLI", programs.with_versions(rows))
