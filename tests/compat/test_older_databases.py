"""What releases 0.2.0 and 0.6.0 stored, in schemas 1 and 2 of the database, opens whole in today's daemon."""

import signal

from compat.clients import CONFIG
from compat.releases import EARLIER, needs_history
from support.waiting import until

pytestmark = needs_history


def test_what_an_older_daemon_stored_opens_whole(world):
    EARLIER["0.2.0"].start_daemon(world)
    job_id = world.ask("alpha", "echo", conversation="talk").job_id
    world.client().set_auto_consult(False)
    world.signal(signal.SIGKILL)
    assert world.outcome(job_id).text == "alpha"
    assert "[User]\nalpha" in world.ask("beta", "echo", conversation="talk").text
    assert world.client().gemini_status().auto_consult is False
    assert world.client().ask_panel("hi", agents=["echo"]).responses["echo"].success


def test_a_database_of_schema_2_opens_whole(world):
    world.configure(CONFIG)
    EARLIER["0.6.0"].start_daemon(world)
    old = world.client()
    world.ask("alpha", "echo", conversation="talk")
    world.failure("!say half\n!exit 3")
    old.consult("why?", cwd=None)
    panel_id = old.ask_panel("hi", agents=["echo"]).job_id
    pages = {job.job_id: old.call("jobs.get", {"job_id": job.job_id, "with_prompt": True}) for job in old.jobs().jobs}
    answers = old.call("panels.get", {"job_id": panel_id})["answers"]
    status = old.call("gemini.status")
    running = world.begin("!say so far\n!sleep 600")
    until(lambda: old.job(running).text)
    world.signal(signal.SIGKILL)

    new = world.client()
    for job_id, page in pages.items():
        today = new.call("jobs.get", {"job_id": job_id, "with_prompt": True})
        assert {key: today[key] for key in page} == page
    assert new.call("panels.get", {"job_id": panel_id})["answers"] == answers | {"warnings": [], "stopped_by": None}
    assert new.call("gemini.status") == status
    assert new.job(running).status == "interrupted"
    assert new.job(running).text == "so far"
    assert "[User]\nalpha" in world.ask("beta", "echo", conversation="talk").text
