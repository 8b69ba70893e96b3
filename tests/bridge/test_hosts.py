"""Hosts as they are: their roots, their arguments, and what their providers accept."""

import json

import pytest

from support.peers import META
from support.waiting import until
from support.world import write

WHERE = {"cli_name": "fake", "message": "!describe"}


def roots(*folders):
    return {"roots": [{"uri": folder.as_uri()} for folder in folders]}


def folder_of(result):
    return json.loads(result["structuredContent"]["response"])["cwd"]


def test_a_host_of_the_initialize_era_is_asked_for_its_roots_and_again_when_they_change(world):
    other = write(world.root / "other project/file", "").parent
    host = world.bridge(world.user_home)
    host.result("initialize", {"protocolVersion": "2025-06-18", "capabilities": {"roots": {"listChanged": True}}})
    for notice, folder in (("initialized", world.project), ("roots/list_changed", other)):
        host.notify(f"notifications/{notice}", {})
        call = host.start("tools/call", {"name": "use_agent", "arguments": WHERE})
        request = host.receive()
        assert request["method"] == "roots/list"
        host.send({"jsonrpc": "2.0", "id": request["id"], "result": roots(world.user_home, folder)})
        assert folder_of(host.reply_to(call)["result"]) == str(folder)
    closed = host.result("tools/call", {"name": "use_agent", "arguments": {**WHERE, "cwd": str(world.project)}})
    assert closed["structuredContent"]["error_type"] == "forbidden"


def test_a_modern_host_is_asked_for_its_roots_with_each_call(world):
    host = world.bridge(world.user_home)
    call = {"name": "use_agent", "arguments": WHERE, "_meta": host.meta | {f"{META}clientCapabilities": {"roots": {}}}}
    question = host.result("tools/call", call)
    assert question["resultType"] == "input_required"
    (key,) = question["inputRequests"]
    assert folder_of(host.result("tools/call", {**call, "inputResponses": {key: roots(world.project)}})) == str(
        world.project
    )


def test_with_no_project_the_result_says_so(world):
    assert "no project" in world.bridge(world.user_home).tool("use_agent", **WHERE)["warnings"][0]
    assert "warnings" not in world.bridge().tool("use_agent", **WHERE)


def test_arguments_are_taken_as_models_send_them_and_a_misspelt_one_is_refused(world):
    write(world.project / "a.txt", "the-file")
    host = world.bridge()
    loose = {"files": '["a.txt"]', "timeout": "60", "run_async": "false", "model": "", "wait_for_previous": True}
    assert "the-file" in host.tool("use_agent", cli_name="echo", message="hi", **loose)["response"]
    assert "Did you mean 'cli_name'" in host.tool("use_agent", fails=True, agent="echo", message="hi")["error"]
    assert "`timeout`" in host.tool("use_agent", fails=True, cli_name="echo", message="hi", timeout="0")["error"]


def test_the_schemas_keep_to_what_function_calling_accepts(world):
    world.configure('max_access = "write"\nextra_tools = ["add_agent", "execute_code", "registry"]')
    host = world.bridge()
    for tool in host.result("tools/list", {"_meta": host.meta})["tools"]:
        for schema in tool["inputSchema"]["properties"].values():
            assert isinstance(schema["type"], str)
            assert schema.keys().isdisjoint(("exclusiveMinimum", "anyOf", "oneOf", "$ref", "const"))


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_doctor_names_a_variable_that_a_host_would_withhold(world, host):
    world.env["AWS_SESSION_TOKEN"] = "made-up"
    write(world.user_home / ".codex/config.toml", '[mcp_servers.parley]\ncommand = "cat"' * (host == "codex"))
    write(
        world.user_home / ".gemini/settings.json",
        {"mcpServers": {"parley": {"command": "cat"}} if host == "gemini" else {}},
    )
    assert "keeps AWS_SESSION_TOKEN from Parley" in world.parley("doctor", code=1).stdout
    world.parley("install", host)
    world.parley("doctor")


def test_where_a_host_cannot_be_told_to_forward_a_variable_doctor_and_the_error_name_the_cure(world):
    world.env["CLAUDE_CODE_OAUTH_TOKEN"] = "made-up"
    world.parley("install", "claude-code")
    assert "does not pass CLAUDE_CODE_OAUTH_TOKEN on to Parley. Log the CLI in" in world.parley("doctor").stdout
    refused = world.bridge().tool("use_agent", fails=True, cli_name="fake", message="!complain Not logged in\n!exit 1")
    assert "may keep a variable from Parley" in refused["suggestion"]


def test_a_kept_agent_is_replaced_ahead_of_its_next_question_until_the_host_has_gone(world):
    def pids():
        return [each["pid"] for each in raw.result("daemon.status")["warm"]["processes"] if each["pid"]]

    world.install_fake("warm", "fake_acp.py")
    world.configure('warm_sessions = 2\nwarm_idle_minutes = 0.1\n[agents.warm]\ndriver = "acp"\nkeep_warm = true')
    raw = world.raw()
    host = world.bridge()
    host.result("tools/list", {"_meta": host.meta})
    until(pids)
    first = pids()
    for _ in range(2):
        host.tool("use_agent", cli_name="warm", message="!say ok")
    until(lambda: pids() not in ([], first))
    host.close()
    until(lambda: not pids())
