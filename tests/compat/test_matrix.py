"""Checks the tables in COMPATIBILITY.md against real runs. With --write-matrix it writes them."""

import contextlib
import signal
from functools import partial

import pytest

from compat import programs, versions
from parley_protocol.versions import PROTOCOLS
from support import real_clis
from support.account_stub import AccountStub
from support.real_clis import connect_others
from support.tables import check_table
from support.waiting import until
from support.world import World

pytestmark = [pytest.mark.real_cli, pytest.mark.timeout(300)]
needs_history = pytest.mark.skipif(
    not versions.has_history(), reason="the older releases need this repository's git history"
)


@pytest.fixture
def publish(request):
    return partial(check_table, "COMPATIBILITY.md", write=request.config.option.write_matrix)


def test_every_protocol_version_has_a_release():
    assert tuple(versions.releases()) == PROTOCOLS


@needs_history
def test_clients_against_daemons(world, publish):
    columns = {}
    for protocol in PROTOCOLS:
        (world.root / protocol).mkdir()
        with contextlib.closing(World(world.root / protocol)) as own:
            columns[f"Daemon {protocol}"] = versions.column(own, protocol)
    rows = next(iter(columns.values()))
    publish("versions", "Client", {row: {name: column[row] for name, column in columns.items()} for row in rows})


@needs_history
def test_what_an_older_daemon_stored_opens_whole(world):
    versions.start_daemon(world, versions.releases()["1.1.0"])
    job_id = world.ask("alpha", "echo", conversation="talk").job_id
    world.client().set_auto_consult(False)
    world.signal(signal.SIGKILL)
    assert world.outcome(job_id).text == "alpha"
    assert "[User]\nalpha" in world.ask("beta", "echo", conversation="talk").text
    assert world.client().gemini_status().auto_consult is False
    assert world.client().ask_panel("hi", agents=["echo"]).responses["echo"].success


@needs_history
def test_a_database_of_schema_2_opens_whole(world):
    world.configure(versions.CONFIG)
    versions.start_daemon(world, versions.releases()["1.2.0"])
    old = world.client()
    world.ask("alpha", "echo", conversation="talk")
    world.failure("!say half\n!exit 3")
    old.consult("why?", cwd=None)
    panel_id = old.ask_panel("hi", agents=["echo"]).job_id
    pages = {job.job_id: old.call("jobs.get", {"job_id": job.job_id, "with_prompt": True}) for job in old.jobs().jobs}
    answers = old.call("panels.get", {"job_id": panel_id})["answers"]
    status = old.call("gemini.status")
    running = world.begin("!say so far\n!sleep 50")
    until(lambda: old.job(running).text)
    world.signal(signal.SIGKILL)

    new = world.client()
    for job_id, page in pages.items():
        today = new.call("jobs.get", {"job_id": job_id, "with_prompt": True})
        assert {key: today[key] for key in page} == page
    assert new.call("panels.get", {"job_id": panel_id})["answers"] == answers
    assert new.call("gemini.status") == status
    assert new.job(running).status == "interrupted"
    assert new.job(running).text == "so far"
    assert "[User]\nalpha" in world.ask("beta", "echo", conversation="talk").text


def test_hosts_against_mcp_revisions(world, stub, publish):
    publish("mcp", "Host", programs.host_rows(world, stub))


def test_the_ai_clis(world, publish):
    with AccountStub() as stub:
        real_clis.connect(world, stub.url)
        connect_others(world, stub.url)
        publish("clis", "CLI", programs.cli_rows(world, stub))
