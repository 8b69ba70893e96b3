"""Idempotency keys and labels."""

import signal

import pytest

from support.reviewers import INJECTION, reviewers
from support.waiting import pid_from, until
from support.world import write

CAPABILITIES = ("agents", "gemini", "jobs", "panels", "delegation", "verification")


def connect(world):
    return world.raw().shake_hands("1.4.0", CAPABILITIES, env=world.env)


def send(raw, method, params, key="k"):
    reply = raw.reply_to(raw.start(method, params, metadata={"idempotency_key": key}))
    return reply.get("result") or reply["error"]


def job_count(world):
    return len(world.client().jobs(limit=1000).jobs)


def test_each_method_that_starts_a_job_gives_the_same_reply_again_after_a_crash(world, git):
    reviewers(world, ann=[INJECTION])
    world.configure('sandbox = "off"\n[gemini]\ncli_command = "echo"\n[agents.ann]')
    here = {"cwd": str(world.project)}
    requests = [
        ("agents.run", {"agent": "demo", "prompt": "!read app.py\n!answer hi", **here}),
        ("agents.run", {"agent": "demo", "prompt": "!answer half\n!fail authentication"}),
        ("gemini.consult", {"query": "why?"}),
        ("panels.ask", {"prompt": "hi", "agents": ["echo", "demo"]}),
        ("panels.meet", {"topic": "Go?", "agents": ["echo", "demo"], "max_rounds": 1}),
        ("panels.review", {"agents": ["ann"], **here}),
        ("verification.start", {"check": "true", **here}),
        ("delegation.init", {"check": "true", "dry_run": True, **here}),
        ("delegation.start", {"task": "!edit new text", "agents": ["demo"], "check": "true", **here}),
        ("delegation.check", {"job_id": "last"}),
    ]
    raw = connect(world)
    first = [send(raw, *request, key=str(place)) for place, request in enumerate(requests)]
    assert [reply.get("code") for reply in first] == [None, 1002, *[None] * 8], first
    first[-2] = first[-1]  # checking again has replaced the delegation's result
    count = job_count(world)
    world.signal(signal.SIGKILL)
    raw = connect(world)
    assert [send(raw, *request, key=str(place)) for place, request in enumerate(requests)] == first
    assert job_count(world) == count


def test_repeats_that_arrive_together_or_while_the_job_runs_share_it(world):
    write(world.project / "note.txt", "reading this makes the request wait before it has a job")
    params = {"agent": "fake", "prompt": f"!count {world.root}/runs\n!wait {world.root}/go\n!say done"}
    params |= {"cwd": str(world.project), "files": ["note.txt"]}
    peers = [connect(world) for _ in range(4)]
    ids = [peer.start("agents.run", params, metadata={"idempotency_key": "k"}) for peer in peers[:3]]
    until((world.root / "runs").exists)
    ids.append(peers[3].start("agents.run", params, metadata={"idempotency_key": "k"}))
    (world.root / "go").touch()
    assert len({peer.reply_to(each)["result"]["job_id"] for peer, each in zip(peers, ids, strict=True)}) == 1
    assert len((world.root / "runs").read_text().split()) == 1


@pytest.mark.parametrize(
    ("method", "params"),
    [("jobs.start", {"agent": "echo", "prompt": "ho"}), ("agents.run", {"agent": "echo", "prompt": "hi"})],
)
def test_a_key_with_another_request_is_refused(world, method, params):
    raw = connect(world)
    job_id = send(raw, "jobs.start", {"agent": "echo", "prompt": "hi"})["job_id"]
    assert send(raw, method, params)["data"]["error_type"] == "key_reused"
    assert send(raw, "jobs.start", {"prompt": "hi", "access": "read", "agent": "echo", "cwd": None})["job_id"] == job_id


def test_a_refused_request_does_not_use_up_its_key(world):
    raw = connect(world)
    assert send(raw, "agents.run", {"agent": "nobody", "prompt": "hi"})["data"]["error_type"] == "cli_not_found"
    assert send(raw, "agents.run", {"agent": "echo", "prompt": "hi"})["text"] == "hi"


def test_a_repeated_resume_does_not_resume_the_job_once_more(world):
    job_id = world.begin("!wait 600", "demo")
    world.client().cancel(job_id)
    assert send(connect(world), "jobs.resume", {"job_id": job_id})["status"] == "queued"
    world.signal(signal.SIGKILL)
    assert send(connect(world), "jobs.resume", {"job_id": job_id})["status"] == "interrupted"


def test_the_command_is_told_what_became_of_its_job_after_a_crash_and_runs_it_once(world):
    prompt = f"!count {world.root}/runs\n!line half\n!pid {world.root}/pid\n!sleep 600"
    with (world.root / "out").open("w") as output:
        asker = world.popen("parley", "ask", "-a", "fake", prompt, stdout=output, stderr=output)
    pid_from(world.root / "pid")
    world.signal(signal.SIGKILL)
    assert asker.wait() == 1
    (job,) = world.client().jobs().jobs
    assert (world.root / "out").read_text().splitlines() == [
        "half",
        "(The answer above is incomplete.)",
        "parley: The daemon stopped before the job ended.",
        f"`parley jobs resume {job.job_id}` goes on with it.",
    ]
    assert len((world.root / "runs").read_text().split()) == 1


def test_members_have_the_labels_and_the_client_of_their_parent(world):
    world.ask("other", "echo", labels={"pr": "8"})
    labels = {"pr": "7", "who's": 'a "bot" 🙂'}
    world.client(name="bot").ask_panel("quokka", agents=["echo", "demo"], cwd=None, labels=labels)
    client = world.client()
    found = client.jobs(labels={"pr": "7"}).jobs
    assert [(job.client, job.labels) for job in found] == [("bot", labels)] * 3
    assert client.jobs(labels=labels, search="quokka").jobs == found
    assert client.jobs(labels={"pr": "7", "more": ""}).jobs == []
