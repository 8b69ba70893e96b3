"""Which job gets a slot, under limits that hold over all clients."""

from support.waiting import pid_from
from support.world import write


def states(client, ids):
    return [client.job(job_id).status for job_id in ids]


def test_max_jobs_and_an_agents_own_limit_hold_over_all_clients(world):
    world.install_fake("scarce")
    world.configure("max_jobs = 3\n[agents.scarce]\nmax_jobs = 1")
    ids = [world.begin(f"!wait {world.root}/go\n!say ok", agent) for agent in ["scarce"] * 2 + ["fake"] * 3]
    assert states(world.client(), ids) == ["running", "queued", "running", "running", "queued"]
    (world.root / "go").touch()
    assert {world.outcome(job_id).text for job_id in ids} == {"ok"}


def test_a_late_client_does_not_wait_behind_anothers_backlog(world):
    world.configure("max_jobs = 1")
    greedy = world.client()
    modest = world.client()
    prompt = f"!wait {world.root}/go\n!say ok"
    ids = {f"greedy{n}": greedy.start(prompt, agent="fake").job_id for n in range(4)}
    ids |= {f"modest{n}": modest.start(prompt, agent="fake").job_id for n in range(2)}
    (world.root / "go").touch()
    order = sorted(ids, key=lambda name: world.outcome(ids[name]).started_at)
    assert order == ["greedy0", "modest0", "greedy1", "modest1", "greedy2", "greedy3"]


def test_time_in_the_queue_is_not_timed_and_a_job_cancelled_there_never_runs(world):
    world.configure("max_jobs = 1")
    world.begin(f"!wait {world.root}/go\n!sleep 5.1\n!say ok")
    cancelled = world.begin(f"!pid {world.root}/ran")
    patient = world.begin("hi", "echo", timeout=5)
    assert world.client().cancel(cancelled).started_at is None
    (world.root / "go").touch()
    assert world.outcome(patient).text == "hi"
    assert not (world.root / "ran").exists()


def test_the_queue_has_an_end(world):
    world.configure("max_jobs = 1")
    world.begin(f"!pid {world.root}/pid\n!sleep 600")
    pid_from(world.root / "pid")
    raw = world.raw().shake_hands()
    requests = [raw.start("jobs.start", {"agent": "echo", "prompt": "hi"}) for _ in range(50)]
    assert all("result" in raw.reply_to(request) for request in requests)
    raw.send([{"jsonrpc": "2.0", "id": n, "method": "jobs.start", "params": ["echo", "hi"]} for n in range(951)])
    *accepted, refused = raw.receive()
    assert all("result" in reply for reply in accepted)
    assert refused["error"]["data"]["limit"] == "queued_jobs"


def test_a_projects_long_delay_holds_no_slot_and_slows_no_other_project(world):
    world.configure('max_jobs = 1\n[gemini]\ncli_command = "echo"\nrate_limit_delay = 0')
    write(world.project / "gemini-config.json", {"rate_limit_delay": 3000})
    raw = world.raw().shake_hands()
    raw.result("gemini.consult", {"query": "first"})
    slow = raw.start("gemini.consult", {"query": "slow", "cwd": str(world.project)})
    assert raw.result("gemini.consult", {"query": "quick"})["status"] == "success"
    assert not raw.was_answered(slow)


def test_raising_max_jobs_starts_those_that_wait(world):
    world.configure("max_jobs = 1")
    _ = world.begin("!sleep 600")
    waiting = world.begin("hi", "echo")
    world.configure("max_jobs = 2")
    assert world.client().job(waiting, wait=20).text == "hi"


def test_an_attempt_finds_its_program_when_it_starts(world):
    write(world.bin / "late", "#!/bin/sh\ncat").chmod(0o755)
    world.configure("max_jobs = 1\n[agents.late]")
    world.begin(f"!wait {world.root}/go\n!say done")
    queued = world.begin("!say from the new command", "late")
    world.install_fake("late")
    (world.root / "go").touch()
    assert world.outcome(queued).text == "from the new command"
