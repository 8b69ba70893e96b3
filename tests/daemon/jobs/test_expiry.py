"""Old jobs are deleted by their age, and to make room."""

from support.database import sql
from support.members import members
from support.waiting import until
from support.world import write


def test_old_jobs_expire_but_a_running_one_never(world):
    running = world.begin("!sleep 600")
    client = world.client()
    world.ask("old", "echo")
    world.configure("keep_days = 0.000001")
    world.ask("new", "echo")
    until(lambda: "old" not in [job.summary for job in client.jobs().jobs])
    assert client.job(running).status == "running"


def test_a_mistyped_keep_days_deletes_nothing(world):
    world.configure('keep_days = "a year"')
    old = world.ask("old", "echo").job_id
    world.signal()
    sql(world.home.database, "UPDATE jobs SET ended = ended - 100 * 24 * 3600")
    assert world.outcome(old).text == "old"  # a daemon sweeps as it starts
    world.configure()
    world.ask("new", "echo")
    until(lambda: [job.summary for job in world.client().jobs().jobs] == ["new"])


def test_the_oldest_jobs_make_room_once_there_was_time_to_collect_them_and_the_file_shrinks(world):
    world.configure("max_store_mb = 6")
    ids = [world.ask("!repeat 2200000 x").job_id for _ in range(4)]
    world.signal()
    assert len(world.client().jobs().jobs) == 4
    world.signal()
    sql(world.home.database, "UPDATE jobs SET ended = ended - 3600")
    client = world.client()
    until(lambda: [job.job_id for job in client.jobs().jobs] == [ids[3], ids[2]])
    until(lambda: sql(world.home.database, "PRAGMA freelist_count") == [(0,)])
    world.signal()
    assert world.home.database.stat().st_size < 6 << 20


def test_the_members_of_a_job_that_can_be_resumed_expire_only_with_it(world):
    agents = members(world, ann="echo yes", bob="/bin/sleep 600")
    client = world.client()
    panel = client.ask_panel("Why?", agents=agents, detach=True).job_id
    ann = until(lambda: client.panel(panel).answers.responses.get("ann")).job_id
    client.cancel(panel)
    other = world.ask("old", "echo").job_id
    world.signal()
    sql(world.home.database, f"UPDATE jobs SET ended = ended - 100 * 24 * 3600 WHERE id IN ('{ann}', '{other}')")
    client = world.client()
    until(lambda: other not in [job.job_id for job in client.jobs().jobs])
    assert client.job(ann).text == "yes\n"
    world.signal()
    sql(world.home.database, "UPDATE jobs SET ended = ended - 100 * 24 * 3600")
    until(lambda: not world.client().jobs().jobs)


def test_a_fault_with_one_jobs_files_is_logged_and_later_jobs_still_expire(world):
    odd = world.ask("odd", "echo").job_id
    world.ask("later", "echo")
    world.signal()
    write(world.home.patches / f"{odd}.wanted", odd)
    (world.home.patches / f"{odd}.expiring").mkdir()  # the file cannot be renamed to this
    sql(world.home.database, "UPDATE jobs SET ended = ended - 100 * 24 * 3600")
    client = world.client()
    until(lambda: [job.summary for job in client.jobs().jobs] == ["odd"])
    assert f"expiry failed on the files of {odd}: IsADirectoryError" in world.home.log.read_text()
