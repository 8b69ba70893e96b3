"""Fallbacks, limits, cancels and crashes, combined at random with each kind of job. The promises must hold."""

import random
import signal
import time
from collections import Counter

import pytest

from support.real_clis import use_sandbox
from support.repository import state_of
from support.world import write

pytestmark = pytest.mark.sandbox

# It answers every kind of prompt. It also writes wherever it can, which must never be the checkout of a delegation.
WORKER = r"""#!/bin/sh
prompt=$(cat)
echo "${PARLEY_RUN_FOLDER##*/}" >> ~/notes/runs
sleep 0.1
case $prompt in
*refute*) echo 'grep right value' > test_it.sh; echo right > value
    echo '{"verdict": "real", "command": "sh test_it.sh", "tests": ["test_it.sh"]}' ;;
*"private copy"*) echo right > value; echo done ;;
*"Rank them"*) echo ruined > value; echo '{"ranking": ["A"]}' ;;
*"Review the changes"*) echo '{"findings": [{"file": "new", "severity": "high", "title": "Bad", "quote": "bad"}]}' ;;
*) echo "VOTE: agree" ;;
esac
"""
SPENT = "#!/bin/sh\necho 'You have hit your usage limit.' >&2\nexit 1"
AGENTS = ["worker", "spent"]


def start_each_kind(client, cwd):
    """Return a function for each kind of job, which starts one and returns its id."""
    common = {"cwd": cwd, "agents": AGENTS, "detach": True}
    return {
        "question": lambda: client.start("Why?", agent="spent", cwd=cwd).job_id,
        "panel": lambda: client.ask_panel("Why?", **common).job_id,
        "meeting": lambda: client.meet("Tabs?", **common).meeting_id,
        "review": lambda: client.review(prove=True, prover="spent", **common).job_id,
        "delegation": lambda: client.delegate("Fix it", check="sh test.sh", judge="spent", **common).job_id,
    }


def essence(client, kind, job_id):
    """Return what must be the same in a job's result, however it got there."""
    if kind == "question":
        job = client.job(job_id)
        return job.agent, job.text
    if kind == "delegation":
        result = client.delegation(job_id)
        candidates = sorted((each.agent, each.check.status) for each in result.candidates)
        return candidates, result.baseline.status, result.judgement.agent, "+right" in client.diff(job_id)
    panel = client.panel(job_id)
    if kind == "panel":
        return [(each.agent, each.response) for each in panel.answers.responses.values()]
    if kind == "meeting":
        return panel.meeting.status, panel.meeting.total_rounds
    return [(each.agents, each.proof.status, each.proof.agent) for each in panel.review.findings]


EXPECTED = {
    "question": ("spare", "VOTE: agree\n"),
    "panel": [("worker", "VOTE: agree\n"), ("spare", "VOTE: agree\n")],
    "meeting": ("consensus", 1),
    "review": [(["spare", "worker"], "reproduced", "spare")],
    "delegation": ([("spare", "passed"), ("worker", "passed")], "failed", "spare", True),
}


@pytest.mark.parametrize("seed", range(4))
def test_every_job_ends_with_its_undisturbed_result_and_no_finished_member_runs_again(world, project, seed):
    chance = random.Random(seed)
    use_sandbox(world, "bubblewrap")
    runs = write(world.user_home / "notes/runs", "")
    for name, script in (("worker", WORKER), ("spare", WORKER), ("spent", SPENT)):
        write(world.bin / name, script).chmod(0o755)
    world.custom_agents = {
        "worker": 'writable = ["~/notes"]\n',
        "spare": f'writable = ["~/notes"]\nmax_jobs = {chance.choice([1, 2])}\n',
        "spent": 'fallback = ["spare"]\n',
    }
    world.configure(f"max_jobs = {chance.choice([1, 2, 8])}")
    write(project / "new", "bad\n")
    before = state_of(project)

    starters = list(start_each_kind(world.client(), project).items())
    jobs = {kind: start() for kind, start in chance.sample(starters, len(starters))}
    runs_when_finished = {}
    for _ in range(5):
        time.sleep(chance.random() * 0.6)  # the moment is meant to be arbitrary
        if chance.random() < 0.4:
            world.client().cancel(chance.choice(list(jobs.values())))
        else:
            world.signal(chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
        client = world.client()
        finished = [job.job_id for job in client.jobs(limit=100).jobs if job.status == "completed"]
        counts = Counter(runs.read_text().split())
        runs_when_finished = {job_id: counts[job_id] for job_id in finished} | runs_when_finished
        for job_id in jobs.values():
            if client.job(job_id).resumable:
                client.resume(job_id)

    assert {kind: world.outcome(job_id).error for kind, job_id in jobs.items()} == dict.fromkeys(jobs)
    assert {kind: essence(client, kind, job_id) for kind, job_id in jobs.items()} == EXPECTED
    counts = Counter(runs.read_text().split())
    assert counts.keys() <= {job.job_id for job in client.jobs(limit=100).jobs}
    assert {job_id: counts[job_id] for job_id in runs_when_finished} == runs_when_finished
    assert state_of(project) == before
    assert world.job_files() == []
    assert [each.cmdline() for each in world.processes() if "PARLEY_RUN_FOLDER" in each.info["environ"]] == []
