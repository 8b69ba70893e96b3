import json
import signal

import pytest

from parley_mcp.hosts import wait_limits_of
from support.waiting import alive, pid_from, until


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("use_agent", {"cli_name": "fake", "wait": 0.1}),
        ("use_agent", {"cli_name": "fake", "run_async": True}),
        ("consult_gemini", {"wait": 0}),
    ],
)
def test_a_slow_call_becomes_a_task_that_another_bridge_can_collect(world, tool, arguments):
    world.configure('[gemini]\ncli_command = "fake"')
    host = world.bridge()
    prompt = {"message" if tool == "use_agent" else "query": f"!wait {world.root}/go\n!say done"}
    started = host.tool(tool, **arguments, **prompt)
    assert started["status"] == "running"
    assert "get_task_status" in started["message"]
    host.close()
    world.begin("elsewhere", "echo", cwd=world.bin)
    later = world.bridge()
    assert [(task["task_id"], task["status"]) for task in later.tool("get_task_status")["tasks"]] == [
        (started["task_id"], "running")
    ]
    assert "elapsed_time" in later.tool("get_task_status", task_id=started["task_id"])
    poll = later.start_tool("get_task_status", task_id=started["task_id"], timeout=30)
    (world.root / "go").touch()
    done = later.reply_to(poll)["result"]["structuredContent"]
    assert done["status"] == "completed"
    assert done["result"] == "done"


def test_the_list_has_the_tasks_of_subfolders_and_an_old_one_that_still_runs(world):
    (below := world.project / "sub").mkdir()
    running = world.begin("!sleep 600", cwd=below)
    client = world.client()
    for _ in range(21):
        client.ask("hi", agent="echo", cwd=world.project)
    listed = world.bridge().tool("get_task_status")
    assert len(listed["tasks"]) == 21
    assert listed["tasks"][-1]["task_id"] == running
    assert "message" in listed


def test_a_host_that_hangs_up_mid_call_loses_nothing(world):
    host = world.bridge()
    host.start_tool("use_agent", cli_name="fake", message=f"!pid {world.root}/pid\n!wait {world.root}/go\n!say done")
    pid_from(world.root / "pid")
    host.writer.close()
    host.process.wait()
    (world.root / "go").touch()
    assert world.outcome(world.client().jobs().jobs[0].job_id).text == "done"


def test_cancelling_a_call_ends_its_job_and_gets_no_reply(world):
    host = world.bridge()
    call = host.start_tool("use_agent", cli_name="fake", message=f"!say half\n!pid {world.root}/pid\n!sleep 600")
    child = pid_from(world.root / "pid")
    host.notify("notifications/cancelled", {"requestId": call})
    task_id = host.tool("get_task_status")["tasks"][0]["task_id"]
    status = host.tool("get_task_status", fails=True, task_id=task_id, timeout=30)
    assert status["status"] == "failed"
    assert status["error_type"] == "cancelled"
    assert status["partial_text"] == "half"
    assert not alive(child)
    assert not host.was_answered(call)


def test_cancelling_a_poll_ends_only_the_poll_and_cancel_task_ends_the_job(world):
    host = world.bridge()
    task_id = host.tool("use_agent", cli_name="fake", message="!say half\n!sleep 600", run_async=True)["task_id"]
    poll = host.start_tool("get_task_status", task_id=task_id, timeout=30)
    until(lambda: host.tool("get_task_status", task_id=task_id)["activity"] == "answering")
    host.notify("notifications/cancelled", {"requestId": poll})
    assert host.tool("get_task_status", task_id=task_id, timeout=0.2)["status"] == "running"
    assert host.tool("cancel_task", task_id=task_id) == {
        "task_id": task_id,
        "status": "cancelled",
        "partial_text": "half",
    }
    assert not host.was_answered(poll)
    assert host.tool("get_task_status", fails=True, task_id="job_none")["status"] == "not_found"


def test_progress_rises_and_says_what_the_agent_is_doing(world):
    host = world.bridge()
    seen = []
    call = host.start_tool("use_agent", {"progressToken": 0}, cli_name="fake", message=f"!say a\n!wait {world.root}/go")
    while not seen or seen[-1]["message"] != "answering":
        seen.append(host.receive()["params"])
    (world.root / "go").touch()
    host.reply_to(call)
    assert [(each["progressToken"], each["progress"]) for each in seen] == [(0, n + 1) for n in range(len(seen))]


@pytest.mark.parametrize("ending", ["", "\n!exit 1"], ids=["answer", "partial text"])
def test_long_text_comes_in_pages_that_join_exactly(world, ending):
    host = world.bridge()
    fails = bool(ending)
    unit = '한🙂"\\\x01 x'
    page = host.tool("use_agent", fails=fails, cli_name="fake", message=f"!repeat 5000 {unit}{ending}")
    pages = [page["partial_text" if fails else "response"]]
    while "next_offset" in page:
        page = host.tool("get_task_status", fails=fails, task_id=page["task_id"], offset=page["next_offset"])
        pages.append(page["partial_text" if fails else "result"])
    assert "".join(pages) == unit * 5000
    assert max(len(json.dumps(page, ensure_ascii=False).encode()) for page in pages) <= 16_000


def test_an_answer_too_long_for_the_daemons_own_messages_is_paged_too(world):
    page = world.bridge().tool("use_agent", cli_name="fake", message="!repeat 3400000 0123456789")
    assert page["response"] == ("0123456789" * 1600)[: page["next_offset"]]


def test_session_id_names_a_conversation(world):
    host = world.bridge()
    host.tool("use_agent", cli_name="echo", message="alpha", session_id="s")
    assert "alpha" in host.tool("use_agent", cli_name="echo", message="beta", session_id="s", resume=True)["response"]
    assert host.tool("use_agent", cli_name="echo", message="new", session_id="s", resume=False)["response"] == "new"


@pytest.mark.parametrize(
    ("host", "default", "timeout"), [("claude-code", 240, 300), ("codex-mcp-client", 240, 300), ("other", 50, 60)]
)
def test_waiting_stays_below_the_hosts_own_time_out(monkeypatch, host, default, timeout):
    monkeypatch.delenv("MCP_TOOL_TIMEOUT", raising=False)
    assert wait_limits_of(host).allow(None) == default
    assert default <= wait_limits_of(host).allow(10_000) < timeout


def test_claude_codes_own_time_out_caps_what_a_model_asks_for(world):
    world.env["MCP_TOOL_TIMEOUT"] = "300"
    host = world.bridge(name="claude-code")
    assert host.tool("use_agent", cli_name="fake", message="!sleep 600", wait=9999)["status"] == "running"


def test_a_crash_mid_call_names_the_task_and_a_cut_context_is_still_reported(world):
    world.configure('[gemini]\ncli_command = "fake"\nmax_context_length = 1')
    host = world.bridge()
    call = host.start_tool("consult_gemini", query=f"!say half\n!pid {world.root}/pid\n!sleep 600", context="long")
    pid_from(world.root / "pid")
    world.signal(signal.SIGKILL)
    status = host.tool(
        "get_task_status", fails=True, task_id=host.reply_to(call)["result"]["structuredContent"]["task_id"]
    )
    assert status["error_type"] == "interrupted"
    assert status["partial_text"] == "half"
    assert status["context_truncated"] is True
