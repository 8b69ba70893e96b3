import asyncio
import json
import signal
import subprocess

import pytest
from mcp import Client, StdioServerParameters

from support.waiting import pid_from
from support.world import SCRIPTS, write

TOOLS = ["list_agents", "use_agent", "consult_gemini", "gemini_status", "toggle_gemini_auto_consult"]
TOOLS += ["get_task_status", "steer_task", "cancel_task", "use_agents", "start_meeting", "get_meeting_status"]
TOOLS += ["review_changes", "delegate_task", "verify_changes"]


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_can_use_every_tool(world, mode, revision):
    async def session():
        server = StdioServerParameters(command=str(SCRIPTS / "parley-mcp"), env=world.env, cwd=world.project)
        async with Client(server, mode=mode) as client:

            async def call(name, **arguments):
                return (await client.call_tool(name, arguments)).structured_content

            assert client.protocol_version == revision
            assert "verify_changes" in client.instructions
            assert [tool.name for tool in (await client.list_tools()).tools] == TOOLS
            fake = next(cli for cli in (await call("list_agents"))["clis"] if cli["name"] == "fake")
            assert (
                fake.items()
                >= {"command": "fake", "version": "1.2.3", "installed": True, "authenticated": None}.items()
            )
            assert (await call("use_agent", cli_name="echo", message="hi"))["response"] == "hi"
            task_id = (await call("use_agent", cli_name="echo", message="later", run_async=True))["task_id"]
            assert (await call("get_task_status", task_id=task_id, timeout=30))["result"] == "later"
            assert (await call("cancel_task", task_id=task_id))["status"] == "completed"
            consulted = await call("consult_gemini", query="why?", comparison_mode=False)
            assert consulted.keys() >= {"execution_time", "consultation_id", "timestamp"}
            assert consulted["status"] == "success"
            assert consulted["response"] == "why?"
            assert (await call("toggle_gemini_auto_consult"))["auto_consult"] is False
            assert (await call("gemini_status"))["total_consultations"] == 1
            assert (await client.call_tool("use_agent", {"cli_name": "qwen", "message": "hi"})).is_error

    world.configure('[gemini]\ncli_command = "echo"')
    asyncio.run(session())


@pytest.mark.cold_start
def test_discovery_needs_no_daemon_and_no_valid_config(world):
    world.configure("[broken")
    host = world.bridge()
    assert host.result("server/discover", {"_meta": host.meta})["resultType"] == "complete"
    listed = host.result("tools/list", {"_meta": host.meta})
    assert listed.keys() >= {"ttlMs", "cacheScope"}
    read_only = {tool["name"] for tool in listed["tools"] if tool["annotations"]["readOnlyHint"]}
    assert read_only.isdisjoint({"use_agent", "toggle_gemini_auto_consult"})
    assert not world.home.socket.exists()
    assert host.tool("list_agents", fails=True)["error_type"] == "configuration"


def test_each_revision_is_agreed_or_answered_with_what_is_supported(world):
    host = world.bridge()
    for asked, given in [("2024-11-05",) * 2, ("2025-03-26",) * 2, ("2025-06-18",) * 2, ("1999", "2025-11-25")]:
        assert host.result("initialize", {"protocolVersion": asked})["protocolVersion"] == given
    error = host.error("tools/list", {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}})
    assert error["code"] == -32022
    assert error["data"]["requested"] == "2099-01-01"
    host.send(
        [{"jsonrpc": "2.0", "id": "a", "method": "ping"}, {"jsonrpc": "2.0", "method": "notifications/initialized"}]
    )
    assert host.receive() == [{"jsonrpc": "2.0", "id": "a", "result": {}}]
    host.send(b"{nonsense")
    assert host.receive()["error"]["code"] == -32700
    assert host.error("tools/call", {"name": "use_agnet"})["code"] == -32602


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"cli_name": "echo"}, "'message' is a required property"),
        ({"cli_name": "echo", "message": [5]}, "`message`: [5] is not of type 'string'"),
        ({"cli_name": "echo", "mesage": "hi"}, "Did you mean 'message'?"),
    ],
)
def test_bad_arguments_are_explained_to_the_model(world, arguments, says):
    assert says in world.bridge().tool("use_agent", fails=True, **arguments)["error"]


def test_a_failure_has_every_key_that_a_model_needs(world):
    world.configure('[gemini]\ncli_command = "fake"')
    host = world.bridge()
    prompt = "!say half\n!complain 401 Unauthorized\n!exit 1"
    for failed in (
        host.tool("use_agent", fails=True, cli_name="fake", message=prompt),
        host.tool("consult_gemini", fails=True, query=prompt),
    ):
        assert failed["error_type"] == "authentication"
        assert failed["partial_text"] == "half"
        assert failed["error"]
        assert failed["suggestion"]
    assert failed["status"] == "error"
    assert host.tool("use_agent", fails=True, cli_name="qwen", message="hi")["type"] == "CLINotFoundError"


def where(host, **arguments):
    return json.loads(host.tool("use_agent", cli_name="fake", message="!describe", **arguments)["response"])["cwd"]


def refused(host, **arguments):
    return host.tool("use_agent", fails=True, cli_name="echo", message="hi", **arguments)["error_type"] == "forbidden"


def test_a_model_gets_write_access_and_other_folders_only_from_the_config(world):
    host = world.bridge()
    (world.project / "sub").mkdir()
    assert where(host) == str(world.project)
    assert where(host, cwd="sub") == str(world.project / "sub")
    assert refused(host, access="write")
    assert refused(host, cwd="../bin")
    world.configure(f'max_access = "write"\nallowed_roots = ["{world.bin}"]')
    assert where(host, cwd=str(world.bin), access="write") == str(world.bin)
    world.configure()
    assert refused(host, access="write")
    assert refused(host, cwd=str(world.bin))


def test_a_worktree_counts_but_a_forged_one_does_not(world):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", world.project]
    for arguments in (["init"], ["commit", "--allow-empty", "-m", "first"], ["worktree", "add", "../tree"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    write(world.project / ".git/worktrees/forged/gitdir", f"{world.bin}/.git")
    host = world.bridge()
    assert where(host, cwd="../tree") == str(world.root / "tree")
    assert refused(host, cwd=str(world.bin))
    assert where(world.bridge(cwd=world.root / "tree"), cwd=str(world.project)) == str(world.project)


@pytest.mark.parametrize("start", ["/", "home"])
def test_started_in_root_or_home_it_answers_from_an_empty_folder(world, start):
    host = world.bridge(cwd=world.root / start)
    assert where(host) == str(world.home.empty)
    assert refused(host, cwd=str(world.user_home))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_it_reconnects_after_the_daemon_has_gone(world, number):
    host = world.bridge()
    assert where(host)
    world.signal(number)
    assert where(host)


@pytest.mark.parametrize("way", ["end of input", "closed output", "SIGINT"])
def test_it_leaves_quietly_when_the_host_hangs_up(world, way):
    host = world.bridge()
    host.start_tool("use_agent", cli_name="fake", message=f"!pid {world.root}/pid\n!sleep 600")
    pid_from(world.root / "pid")
    if way == "end of input":
        host.writer.close()
    elif way == "closed output":
        host.reader.close()
        host.start("ping")
    else:
        host.process.send_signal(signal.SIGINT)
    assert host.process.wait(20) == 0
    assert host.process.stderr.read() == b""
