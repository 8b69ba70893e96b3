import json

from support.world import write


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


def test_turns_run_in_order_and_carry_on_has_the_task_of_a_failed_one(world):
    first = world.begin(f"!wait {world.root}/go\n!say one", conversation="talk")
    failed = world.begin("the-task\n!exit 1", conversation="talk")
    last = world.begin("last", "echo", conversation="talk")
    client = world.client()
    assert [client.job(job_id).status for job_id in (first, failed, last)] == ["running", "queued", "queued"]
    (world.root / "go").touch()
    transcript = world.outcome(last).text
    assert "[Assistant]\none" in transcript
    assert "[User]\nthe-task" in transcript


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
        job = client.start("!sleep 600\n!say late", agent="fake", conversation="talk", cwd=None)
        assert client.cancel(job.job_id).status == "cancelled"


def test_a_follow_up_stays_with_the_conversations_agent(world):
    world.configure('default_agent = "fake"')
    heard(world, "alpha")
    world.signal()
    assert world.ask("beta", None, conversation="talk").agent == "echo"


def test_a_new_conversation_says_so_and_suggests_a_near_name(world):
    heard(world, "alpha", conversation="parser")
    assert world.ask("beta", "echo", conversation="parser").warnings == []
    said = world.parley("ask", "-a", "echo", "--conversation", "parsre", "gamma").stderr
    assert "This starts a new conversation, 'parsre'. Did you mean 'parser'?" in said


def test_conversations_are_listed_shown_and_removed(world):
    world.ask("first?\n!say one", conversation="talk")
    last = world.ask("second?\n!say two", conversation="talk", resume=True)
    assert world.parley("conversations").stdout.splitlines()[1].split()[:3] == ["talk", "fake", "2"]
    assert (
        "## You\n\nfirst?\n!say one\n\n## fake\n\none\n\n## You" in world.parley("conversations", "show", "talk").stdout
    )
    world.client().delete(last.job_id)
    assert len(world.client().conversation("talk", cwd=world.project).turns) == 1
    world.parley("conversations", "remove", "talk")
    assert world.client().jobs().jobs == []
    assert "no conversation" in world.parley("conversations", "show", "talk", code=1).stderr


def test_a_consultation_can_be_continued(world):
    world.configure('[gemini]\ncli_command = "echo"\nrate_limit_delay = 0')
    world.parley("consult", "--conversation", "talk", "alpha")
    assert "alpha" in world.bridge().tool("consult_gemini", query="beta", session_id="talk")["response"]


def test_a_follow_up_keeps_the_model_and_a_deleted_turn_takes_its_agent_along(world):
    write(world.bin / "teller", '#!/bin/sh\necho "model $PARLEY_MODEL"').chmod(0o755)
    world.configure("[agents.teller]")
    world.ask("one", "teller", model="small", conversation="talk")
    assert world.ask("two", None, conversation="talk").text == "model small\n"
    world.client().delete(world.ask("three", "echo", conversation="talk").job_id)
    assert world.ask("four", None, conversation="talk").text == "model small\n"
