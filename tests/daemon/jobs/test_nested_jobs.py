"""Jobs that an agent starts from inside its own job."""

from support.waiting import alive, pid_from, until
from support.world import SCRIPTS, write


def test_agents_may_call_agents_only_two_deep(world):
    def nested(prompt):
        script = write(world.root / f"prompt-{len(prompt)}", prompt)
        return f"!shell {SCRIPTS}/parley ask -a fake <{script} 2>&1"

    assert world.ask(nested("!say second")).text == "second\n"
    assert "only 2 levels deep" in world.ask(nested(nested("!say third"))).text


def test_cancelling_a_job_cancels_those_that_its_agent_started(world):
    inner = write(world.root / "inner", f"!pid {world.root}/pid\n!sleep 600")
    outer = world.begin(f"!shell {SCRIPTS}/parley ask -a fake <{inner}")
    child = pid_from(world.root / "pid")
    world.client().cancel(outer)
    until(lambda: not alive(child))


def test_an_agent_that_asks_another_does_not_wait_for_its_own_slot(world):
    world.configure("max_jobs = 1")
    assert world.ask(f"!shell {SCRIPTS}/parley ask -a echo inner </dev/null").text == "inner\n"


def test_cancelling_a_job_cancels_one_that_its_agent_resumed(world):
    client = world.client()
    inner = client.cancel(world.begin("!sleep 600")).job_id
    outer = world.begin(f"!shell {SCRIPTS}/parley jobs resume {inner}")
    until(lambda: client.job(inner).status == "running")
    client.cancel(outer)
    assert world.outcome(inner).status == "cancelled"


def test_the_list_points_to_the_outer_job_and_not_to_one_that_its_agent_started(world):
    inner = write(world.root / "inner", f"!pid {world.root}/pid\n!sleep 600")
    outer = world.begin(f"!shell {SCRIPTS}/parley ask -a fake <{inner}")
    pid_from(world.root / "pid")
    client = world.client()
    client.cancel(outer)
    until(lambda: not client.jobs(active=True).jobs)
    assert world.parley("jobs").stderr == f"To go on with the cancelled question: parley jobs resume {outer}\n"
