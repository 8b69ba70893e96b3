import contextlib
import json
import os
import signal
import sqlite3
import sys

import pytest

from support.waiting import alive, until, with_enough_time
from support.world import ROOT, write


@pytest.fixture(autouse=True)
def configure(world):
    def configure(settings="", own=""):
        world.configure(f'{settings}\n[agents.warm]\ndriver = "acp"\n{own}')

    world.install_fake("warm", "fake_acp.py")
    configure()
    return configure


def describe(world, agent="warm", **options):
    return json.loads(world.ask("!describe", agent, **options).text)


def pid(world, **options):
    return describe(world, **options)["pid"]


def pool(world):
    return [process["pid"] for process in world.raw().result("daemon.status")["warm"]["processes"]]


def begin_and_hear(world, prompt, **options):
    job_id = world.begin(f"!say begun\n{prompt}", "warm", **options)
    client = world.client()
    until(lambda: client.job(job_id).text)
    return job_id


def test_it_gets_along_with_an_agent_on_the_official_package(world, configure):
    configure(own=f'command = "{sys.executable}"\nextra_args = ["{ROOT}/tests/support/official_acp.py"]')
    assert world.ask("me@example.com", "warm").text == "me@example.com: reject_once"


def test_two_windows_share_a_process_but_never_a_session(world):
    world.env |= {"TMUX_PANE": "%1", "TERM_SESSION_ID": "a", "PWD": "/a", "CLAUDE_CODE_SESSION_ID": "a"}
    first = describe(world)
    world.env |= {"TMUX_PANE": "%2", "TERM_SESSION_ID": "b", "PWD": "/b", "CLAUDE_CODE_SESSION_ID": "b"}
    second = describe(world, model="big", system_prompt="Be brief.")
    assert first["pid"] == second["pid"]
    assert first["session"] != second["session"]
    assert "TMUX_PANE" not in second["env"]
    assert second["modelId"] == "big"
    assert second["prompt"] == "Be brief.\n\n!describe"
    assert f"1 of at most 4\n  warm: pid {first['pid']}," in world.parley("daemon", "status").stdout


def test_another_account_access_or_folder_gets_another_process(world):
    pids = [pid(world), pid(world, access="write"), pid(world, cwd=world.bin)]
    world.env["API_KEY"] = "other"
    assert len({*pids, pid(world)}) == 4


@pytest.mark.parametrize(
    ("settings", "prompt"),
    [
        ("warm_sessions = 2", "!say ok"),
        ("warm_memory_mb = 60", "!grow 80\n!say ok"),
        ("", "!fail -32000"),
        ("", "!crash boom"),
        ("", "!helper"),
    ],
    ids=["sessions", "memory", "log-in", "crash", "a job's helper"],
)
def test_a_process_is_replaced_after(world, configure, settings, prompt):
    configure(settings)
    old = pid(world)
    job = world.outcome(world.begin(prompt, "warm"))
    assert not alive(old)
    assert not job.text.isdigit() or not alive(int(job.text))
    assert world.job_files() == []
    assert pid(world) != old


def test_a_process_is_replaced_when_its_cli_changes_or_it_is_killed_and_goes_when_idle(world, configure):
    first = pid(world)
    os.utime(world.bin / "warm", (1, 1))
    second = pid(world)
    os.kill(second, signal.SIGKILL)
    until(lambda: pool(world) == [] and not alive(first))
    configure("warm_idle_minutes = 0.005")
    third = pid(world)
    until(lambda: not alive(third) and world.job_files() == [])


def test_the_pool_has_a_cap_but_no_job_waits_for_it(world, configure):
    configure("max_warm = 1")
    first = pid(world)
    second = pid(world, cwd=world.bin)
    assert pool(world) == [second]
    until(lambda: not alive(first))
    begin_and_hear(world, "!wait /never", cwd=world.bin)
    assert not alive(pid(world))
    assert pool(world) == [second]


def test_warm_false_ends_the_process_with_its_job(world, configure):
    configure(own="warm = false")
    assert not alive(pid(world))


def test_a_cancel_or_a_time_out_keeps_the_text_and_the_process(world):
    shared = pid(world)
    job_id = begin_and_hear(world, "!wait /never")
    assert world.client().cancel(job_id).status == "cancelled"
    error = with_enough_time(
        lambda seconds: world.failure("!say begun\n!wait /never", "warm", timeout=seconds),
        got_far_enough=lambda error: error.partial_text,
        seconds=0.5,
    )
    assert world.outcome(job_id).text == "begun"
    assert error.error_type == "timeout"
    assert error.partial_text == "begun"
    assert pid(world) == shared


def test_one_that_ignores_a_cancel_takes_no_new_work_and_outlives_only_its_other_jobs(world):
    shared = pid(world)
    deaf = begin_and_hear(world, "!deaf /never")
    innocent = begin_and_hear(world, f"!wait {world.root}/go\n!say , done")
    assert world.client().cancel(deaf).status == "cancelled"
    assert pid(world) != shared
    assert alive(shared)
    (world.root / "go").touch()
    assert world.outcome(innocent).text == "begun, done"
    assert not alive(shared)


def test_a_crash_of_the_daemon_takes_warm_processes_with_it(world):
    idle = pid(world, cwd=world.bin)
    job_id = begin_and_hear(world, "!deaf /never")
    with contextlib.closing(sqlite3.connect(world.home.database)) as database:  # text is shown before its commit
        until(lambda: database.execute("SELECT 1 FROM chunks WHERE text = 'begun'").fetchall())
    world.signal(signal.SIGKILL)
    until(lambda: not alive(idle) and not world.processes())
    job = world.outcome(job_id)
    assert job.status == "interrupted"
    assert job.text == "begun"
    assert world.job_files() == []


@pytest.mark.parametrize("access", ["read", "write"])
def test_permission_follows_the_jobs_access_and_is_never_for_always(world, access):
    (world.project / "link").symlink_to(world.bin)
    requests = [
        "read a",
        "read /etc/passwd",
        "edit a",
        "edit ../a",
        "edit link/a",
        "move a /a",
        "edit",
        "execute",
        "fetch",
    ]
    answers = {each: world.ask(f"!permit {each}", "warm", access=access).text for each in requests}
    allowed = ["read a", "edit a"] if access == "write" else ["read a"]
    assert answers == {each: "allow_once" if each in allowed else "reject_once" for each in requests}


def test_no_odd_ending_passes_for_success(world):
    expected = {
        "!say half\n!stop max_tokens": ("truncated", "half"),
        "!stop max_tokens": ("too_large", ""),
        "!say no\n!stop refusal": ("execution", "no"),
        "!noise": ("empty_response", ""),
        "!say half\n!crash boom": ("execution", "half"),
        "!fail 429": ("rate_limit", ""),
    }
    errors = {prompt: world.failure(prompt, "warm") for prompt in expected}
    assert {prompt: (error.error_type, error.partial_text) for prompt, error in errors.items()} == expected
    assert "exited with code 3" in errors["!say half\n!crash boom"].message


def test_an_agent_that_cannot_load_sessions_gets_the_transcript(world):
    world.ask("!say one", "warm", conversation="talk")
    assert "[Assistant]\\none" in world.ask("!describe", "warm", conversation="talk").text


def test_a_command_that_does_not_speak_acp_says_why(world):
    write(world.bin / "warm", "#!/bin/sh\necho 'no such mode' >&2; exit 2")
    assert "exited with code 2. no such mode" in world.failure("hi", "warm").message


def test_a_gemini_too_old_for_acp_is_run_once_per_question_and_not_asked_again(world):
    world.install_fake("gemini")
    events = [{"type": "message", "role": "assistant", "content": "cold"}, {"type": "result", "status": "success"}]
    for _ in range(2):
        assert world.ask("".join(f"!line {json.dumps(event)}\n" for event in events), "gemini").text == "cold"
    assert len((world.user_home / "acp-attempts").read_text().split()) == 1


def test_antigravity_is_used_only_when_named_and_in_plan_mode(world):
    world.install_fake("agy", "fake_acp.py")
    world.configure('[gemini]\ncli_command = "agy"')
    found = world.client().agents()
    preset = next(agent for agent in found.agents if agent.name == "antigravity")
    assert found.default == "fake"
    assert preset.installed is True
    assert preset.read_only_enforced is False
    assert "Not run against the real program" in preset.note
    seen = json.loads(world.client().consult("!describe", cwd=world.project).response)
    assert seen["argv"] == ["acp"]
    assert seen["modeId"] == "plan"
    tools = world.bridge().result("tools/list")["tools"]
    assert not next(tool for tool in tools if tool["name"] == "consult_gemini")["annotations"]["readOnlyHint"]


def test_a_remark_before_a_tool_call_is_no_answer_but_is_kept(world):
    error = world.failure("!say Let me look.\n!tool", "warm")
    assert error.error_type == "empty_response"
    assert error.partial_text == "Let me look."
    answer = world.ask("!say Let me look.\n!tool\n!say Done.", "warm")
    assert answer.text == "Done."
    assert world.client().job(answer.job_id, with_remarks=True).text == "Let me look.\n\nDone."
    findings = "finding " * 200
    assert (
        world.ask(f"!say Let me look.\n!tool\n!say {findings}\n!tool\n!say Done.", "warm").text
        == f"{findings}\n\nDone."
    )


def test_no_piece_of_an_answer_is_dropped_in_silence(world):
    def chunk(content, **more):
        return f"!update {json.dumps({'sessionUpdate': 'agent_message_chunk', 'content': content, **more})}\n"

    pieces = chunk({"text": "NOT \ud83d"}, _meta={"usage": {"inputTokens": None}}) + chunk({"text": "\ude42 "})
    assert world.ask(f"!say Do \n{pieces}{chunk({'resource': {'text': 'it'}})}", "warm").text == "Do NOT 🙂 it"
    assert "not ACP" in world.failure(f"!say Do \n{chunk({'text': 5})}!say it", "warm").message


def test_an_edit_of_the_config_reaches_a_process_that_is_warm(world):
    table = '[agents.warm]\ndriver = "acp"\nenv_vars = {TERM = "mine"}\n'
    world.configure(table)
    first = json.loads(world.ask("!describe", "warm").text)
    world.configure(f"{table}warm = false\n")
    assert first["env"]["TERM"] == "mine"
    assert json.loads(world.ask("!describe", "warm").text)["pid"] != first["pid"]
    until(lambda: not alive(first["pid"]))


@pytest.mark.parametrize("way", ["frozen", "silent"])
def test_a_job_moves_on_from_a_process_that_opens_no_session(world, way):
    old = pid(world)
    if way == "frozen":
        os.kill(old, signal.SIGSTOP)
    else:
        (world.user_home / f"stall-{old}").touch()
    assert pid(world) != old
    until(lambda: not alive(old))
