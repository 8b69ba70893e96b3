import json


def heard(world, prompt, **options):
    return world.ask(prompt, "echo", **{"conversation": "talk", **options}).text


def test_a_custom_command_gets_the_transcript_even_after_a_restart(world):
    assert world.ask("first?\n!say one", conversation="talk").text == "one"
    world.signal()
    assert heard(world, "second?").endswith("[User]\nfirst?\n!say one\n\n[Assistant]\none\n\n[User, now]\nsecond?")


def test_other_names_and_a_fresh_start_know_nothing_of_it(world):
    heard(world, "alpha")
    assert heard(world, "beta", conversation="other") == "beta"
    assert heard(world, "gamma", resume=False) == "gamma"
    assert "alpha" not in heard(world, "delta")


def test_turns_run_in_order_and_a_failed_one_leaves_no_trace(world):
    first = world.begin(f"!wait {world.root}/go\n!say one", conversation="talk")
    failed = world.begin("unheard\n!exit 1", conversation="talk")
    last = world.begin("last", "echo", conversation="talk")
    client = world.client()
    assert [client.job(job_id).status for job_id in (first, failed, last)] == ["running", "queued", "queued"]
    (world.root / "go").touch()
    transcript = world.outcome(last).text
    assert "[Assistant]\none" in transcript
    assert "unheard" not in transcript


def test_without_stored_prompts_a_replay_is_refused_not_faked(world):
    world.configure("store_prompts = false")
    heard(world, "first")
    assert "`store_prompts` was off" in world.failure("second", "echo", conversation="talk").message


def test_an_id_that_could_mean_the_latest_session_is_never_handed_back(world):
    world.install_fake("gemini")
    events = [
        {"type": "init", "session_id": "latest"},
        {"type": "message", "role": "assistant", "content": "ok"},
        {"type": "result", "status": "success"},
    ]
    world.ask("".join(f"!line {json.dumps(event)}\n" for event in events), "gemini", conversation="talk")
    world.ask(f"\n!shell /bin/ps -ww -o args= -p $PPID >{world.root}/argv", "gemini", conversation="talk")
    argv = (world.root / "argv").read_text()
    assert "--policy" in argv
    assert "--resume" not in argv


def test_a_name_holds_in_one_repository_and_nowhere_else(world):
    (world.project / ".git").mkdir()
    (world.project / "sub").mkdir()
    heard(world, "alpha")
    assert heard(world, "beta", cwd=world.bin) == "beta"
    transcript = heard(world, "gamma", cwd=world.project / "sub")
    assert "alpha" in transcript
    assert "beta" not in transcript


def test_a_cancel_right_after_the_start_of_a_turn_is_never_missed(world):
    client = world.client()
    for _ in range(40):
        job = client.start("!sleep 5\n!say late", agent="fake", conversation="talk", cwd=None)
        assert client.cancel(job.job_id).status == "cancelled"
