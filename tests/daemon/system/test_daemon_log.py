"""What the daemon's log holds, what it leaves out, and how large it grows."""

import pytest


@pytest.mark.cold_start
def test_the_log_names_sessions_and_requests_but_no_prompt_or_environment(world):
    raw = world.raw().shake_hands(env={**world.env, "TOKEN": "secret-token"})
    raw.send(
        {"jsonrpc": "2.0", "id": "req-7", "method": "agents.run", "params": {"agent": "echo", "prompt": "secret-1"}}
    )
    raw.reply_to("req-7")
    raw.error("agents.run", {"agent": "fake", "prompt": "!complain secret-2\n!exit 1"})
    log = world.parley("daemon", "logs").stdout
    assert f"{raw.hello['session_id']} request='req-7' agents.run" in log
    assert "secret" not in log


def test_the_log_says_how_a_job_ended(world):
    job_id = world.ask("hi", "echo").job_id
    assert f"{job_id} completed" in world.home.log.read_text()


def test_a_full_log_is_put_aside_and_the_new_one_is_private(world):
    world.home.log.write_text("x" * ((2 << 20) - 1))
    job_id = world.ask("hi", "echo").job_id
    assert world.home.log.with_name("parleyd.log.1").stat().st_size < (2 << 20) + 200
    assert f"{job_id} completed" in world.home.log.read_text()
    assert world.home.log.stat().st_mode & 0o777 == 0o600
