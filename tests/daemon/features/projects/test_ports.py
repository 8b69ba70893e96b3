"""A project's `ports` let its commands reach a real Redis, one command at a time, and nothing else."""

import pytest

from support.redis_server import running_redis
from support.repository import commit
from support.sandboxes import MOUNTING, use
from support.waiting import until

pytestmark = [pytest.mark.toolchain, pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents", "project")]

FIX = "$ echo right > value"


@pytest.fixture
def redis(world):
    with running_redis(world.root) as redis:
        yield redis


def allow(world, redis):
    world.configure(f'[projects."{world.project}"]\nports = [{redis.port}]')


@pytest.mark.parametrize("sandbox", [*MOUNTING, "off"])
def test_four_correct_patches_all_pass_against_one_server(world, delegate, redis, sandbox):
    use(world, sandbox)
    allow(world, redis)
    # As a test suite does, it empties the database, fills it, and expects to find only its own rows.
    fill = f"{redis.cli} del rows && {redis.cli} -r 20 -i 0.02 rpush rows row"
    differing = f'{FIX}; echo "$TMPDIR" > note'  # identical patches would be checked once
    result = delegate(differing, best_of=4, check=f"({fill}) > /dev/null && {redis.cli} llen rows && sh test.sh")
    assert [(each.check.status, each.check.output) for each in result.candidates] == [("passed", "20\nright\n")] * 4


def test_another_port_is_refused_and_the_note_names_the_setting(world, delegate, redis):
    allow(world, redis)
    with running_redis(world.root) as other:
        check = delegate(FIX, check=f"{redis.cli} ping && {other.cli} set reached yes").candidates[0].check
        assert other.ask("exists", "reached") == "0"
    assert check.output == f"PONG\nCould not connect to Redis at 127.0.0.1:{other.port}: Connection refused\n"
    assert f"`ports = {sorted([redis.port, other.port])}`" in check.note


def test_another_project_gets_no_port(world, delegate, redis):
    allow(world, redis)
    commit(world.root / "other", {"value": "wrong\n"})
    own, other = (delegate(FIX, check=f"{redis.cli} ping", cwd=cwd) for cwd in (world.project, world.root / "other"))
    assert own.baseline.output == "PONG\n"
    assert other.baseline.output == f"Could not connect to Redis at 127.0.0.1:{redis.port}: Connection refused\n"


def test_a_cancel_ends_the_checks_connection_and_lets_the_next_check_have_the_port(world, delegate, redis):
    allow(world, redis)
    client = world.client()
    holder = delegate(FIX, check=f"{redis.cli} blpop nothing 600", detach=True).job_id
    until(lambda: "cmd=blpop" in redis.ask("client", "list"))
    waiter = delegate(FIX, check=f"{redis.cli} incr checks", detach=True)
    until(lambda: client.job(waiter.candidates[0].job_id).activity == "waiting to run the check")
    assert redis.ask("exists", "checks") == "0"
    client.cancel(holder)
    world.outcome(waiter.job_id)
    assert client.delegation(waiter.job_id).candidates[0].check.status == "passed"
    until(lambda: "cmd=blpop" not in redis.ask("client", "list"))
