""".venv/bin/python benchmarks/resuming.py: delegations that are killed at random moments, and resumed."""

import random
import signal
import sys
import time
from collections import Counter

from harness import Figure, fresh_world, go_offline, report

import toolchain
from support.real_clis import use_sandbox
from support.repository import commit, state_of
from support.world import write

# Each agent notes that it was started, in which job, and whether for a retry.
PROLOGUE = """#!/bin/sh
prompt=$(cat)
case $prompt in *"command failed"*) try=2 ;; *) try=1 ;; esac
echo "${PARLEY_RUN_FOLDER##*/}:$try" >> ~/notes/runs
"""
AGENTS = {
    "direct": "echo one > first; sleep 0.1; echo right > value; echo Done.",
    "spent": "echo 'You have hit your usage limit.' >&2; exit 1",
    "spare": """sleep 0.1
if [ $try = 1 ]; then echo near > value; else echo right > value; echo two > more; fi
echo Done.""",
    "judge": r"""sleep 0.1
letter=$(echo "$prompt" | /usr/bin/awk '/^Patch /{ patch = $2 } /^\+two/{ print substr(patch, 1, 1) }')
echo "{\"ranking\": [\"$letter\"]}" """,
}
AT_ONCE = 3


def start(world):
    """Start a delegation with every kind of step: a fallback, a failed check, a retry and a judge."""
    options = {"agents": ["direct", "spent"], "check": "sleep 0.1; grep right value", "retries": 1, "judge": "judge"}
    with world.client() as client:
        return client.delegate("Fix it", cwd=world.project, fallback=["spare"], detach=True, **options).job_id


def result_of(world, job_id):
    """Wait for a delegation, and return its result and its finished steps, without ids and times."""
    status = world.outcome(job_id).status
    with world.client() as client:
        result = client.delegation(job_id)
        candidates = [
            (each.agent, each.status, each.summary, each.check, each.job_id == result.best, client.diff(each.job_id))
            for each in result.candidates
        ]
        # How often a result is confirmed depends on how quick the check was.
        events = [each for each in client.events(job_id).events if "again" not in (each.outcome or "")]
        steps = Counter((each.step, each.agent) for each in events if each.status == "completed")
    return status, result.baseline, candidates, steps


def finished_tries(client, job_id):
    """Return the agents' tries that the delegation's trail shows as finished, as the agents note them."""
    tries = Counter()
    finished = []
    for event in client.events(job_id).events:
        if event.step != "check" and event.status == "completed":
            tries[event.member] += 1
            finished.append(f"{event.member}:{tries[event.member]}")
    return finished


def kill_and_resume(world, count, seed=1):
    """Run delegations until `count` have been killed. Return how often each step was cut short, and what went wrong."""
    use_sandbox(world, "bubblewrap")
    runs = write(world.user_home / "notes/runs", "")
    for name, script in AGENTS.items():
        write(world.bin / name, f"{PROLOGUE}{script}\n").chmod(0o755)
    world.custom_agents = dict.fromkeys(AGENTS, 'writable = ["~/notes"]\n')
    world.configure()
    commit(world.project, {"value": "wrong\n"})
    before = state_of(world.project)

    began = time.monotonic()
    undisturbed = [result_of(world, job_id) for job_id in [start(world) for _ in range(AT_ONCE)]][-1]
    seconds = time.monotonic() - began
    assert undisturbed[2][0][:2] == ("spare", "completed"), "the judge did not choose the best"

    chance = random.Random(seed)
    killed = set()
    cut_short = Counter()
    faults = []
    while len(killed) < count:
        job_ids = [start(world) for _ in range(min(AT_ONCE, count - len(killed)))]
        runs_when_finished = {}
        for _ in range(chance.choice([1, 1, 2])):
            time.sleep(chance.random() * seconds * 0.8)
            world.signal(signal.SIGKILL)
            with world.client() as client:
                counts = Counter(runs.read_text().split())
                for job_id in job_ids:
                    runs_when_finished = {
                        each: counts[each] for each in finished_tries(client, job_id)
                    } | runs_when_finished
                    if client.job(job_id).resumable:
                        killed.add(job_id)
                        client.resume(job_id)
        for job_id in job_ids:
            if (result := result_of(world, job_id)) != undisturbed:
                faults.append(f"{job_id} ended with {result}, not {undisturbed}")
            with world.client() as client:
                cut_short.update(each.step for each in client.events(job_id).events if each.status == "interrupted")
        counts = Counter(runs.read_text().split())
        faults += [f"{each} ran again" for each, earlier in runs_when_finished.items() if counts[each] != earlier]
        faults += [f"{each} never ran" for each in runs_when_finished if not counts[each]]
    faults += ["the checkout has changed"] * (state_of(world.project) != before)
    faults += [f"{path} is left" for path in (*world.job_files(), *world.home.patches.glob("*.snapshot"))]
    return cut_short, faults


if __name__ == "__main__":
    toolchain.install_sandboxes()
    go_offline()
    with fresh_world() as world:
        cut_short, faults = kill_and_resume(world, 100)
    print(*faults[:20], sep="\n", file=sys.stderr)
    steps = f"{cut_short['edit']} edits, {cut_short['check']} checks and {cut_short['ask']} judgements cut short"
    measure = "Different results and repeated steps in 100 delegations, killed and resumed"
    report([Figure(measure, steps, "an undisturbed run", len(faults), "at most", 0, unit="faults")])
