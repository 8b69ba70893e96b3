"""Subscriptions, their limits and their providers' faults, with the real CLIs."""

import json
import shutil
from datetime import datetime

import pytest

from support import provider_faults as faults
from support.account_stub import CREDENTIALS
from support.real_clis import AGENTS, codex_config
from support.waiting import until
from support.world import write

pytestmark = pytest.mark.real_cli

NO_SUCH_MODEL = "The model `nope` does not exist or you do not have access to it."


@pytest.mark.parametrize("agent", AGENTS)
def test_a_spent_quota_has_its_reset_time_and_holds_across_a_restart(world, accounts, agent):
    world.env["TZ"] = "Asia/Kolkata"
    accounts.fault = faults.SPENT[agent]()
    error = world.failure("hi", agent)
    assert error.error_type == "rate_limit"
    assert abs(datetime.fromisoformat(error.data["resets_at"]).timestamp() - faults.RESET) < 60
    world.signal()
    accounts.requests.clear()
    assert world.failure("hi", agent).data["resets_at"] == error.data["resets_at"]
    assert accounts.requests == []


def test_one_models_limit_leaves_the_others_and_a_new_log_in_clears_it(world, accounts):
    accounts.fault = faults.claude_limit("seven_day_opus")
    world.failure("hi", "claude", model="opus")
    accounts.fault = None
    assert world.ask("hi", "claude", model="sonnet").text == "pong"
    assert world.failure("hi", "claude", model="opus").error_type == "rate_limit"
    accounts.log_in(world)
    assert world.ask("hi", "claude", model="opus").text == "pong"


def test_usage_has_the_windows_that_the_clis_report(world, accounts):
    accounts.headers = faults.WINDOWS
    world.client().ask_panel("hi", agents=["claude", "codex"], cwd=world.project)
    claude, gemini, codex = world.client().usage().agents[:3]
    assert claude.windows == codex.windows
    assert [(window.name, window.used_percent) for window in codex.windows] == [("five_hour", 42)]
    assert gemini.windows == []
    assert codex.cost_usd is None
    assert world.client().jobs().jobs[-1].usage.cost_usd == claude.cost_usd > 0
    assert "████████░░░░░░░░░░░░ 42%" in world.parley("usage").stdout


@pytest.mark.parametrize(
    ("agent", "fault", "error_type", "words"),
    [
        ("codex", faults.codex_limit("workspace_member_credits_depleted"), "rate_limit", "out of credits"),
        ("codex", faults.codex_limit("workspace_member_usage_limit_reached"), "rate_limit", "spend cap"),
        ("codex", faults.failed_response("server_is_overloaded", "x"), "unavailable", "at capacity"),
        ("codex", faults.error(404, "model_not_found", NO_SUCH_MODEL), "configuration", "`nope`"),
        ("claude", faults.error(404, "not_found_error", "model: nope"), "configuration", "may not exist"),
        ("gemini", faults.google_error(404, "NOT_FOUND", "Requested entity was not found."), "configuration", "entity"),
        ("qwen", faults.error(404, "model_not_found", NO_SUCH_MODEL), "configuration", "`nope`"),
        ("qwen", faults.error(400, "invalid", "Range of input length should be [1, 9]"), "too_large", "Range of"),
    ],
)
def test_an_error_has_its_type_and_the_providers_words(world, accounts, agent, fault, error_type, words):
    accounts.fault = fault
    error = world.failure("hi", agent)
    assert error.error_type == error_type
    assert words in error.message
    assert "network" not in error.suggestion


@pytest.mark.parametrize("agent", CREDENTIALS)
def test_a_revoked_log_in_is_reported_at_once_and_nothing_is_posted_as_a_code(world, accounts, agent):
    accounts.log_in(world, expires_in=-10)
    accounts.refusal = (
        401,
        json.dumps({"error": {"code": "refresh_token_reused"} if agent == "codex" else "invalid_grant"}),
    )
    accounts.fault = faults.error(401, "token_expired", "Expired")
    assert world.failure("hi", agent, timeout=30).error_type == "authentication"
    assert not any("authorization_code" in request for request in accounts.token_requests)


def test_a_wait_that_the_provider_asks_for_is_shown_and_starts_no_cool_down(world, accounts):
    accounts.fault = faults.error(429, "rate_limit_error", "Slow down", {"retry-after": 20})
    accounts.fault.seconds = 5
    seen = []
    assert world.ask("hi", "claude", on_progress=lambda progress: seen.append(progress.activity)).text == "pong"
    assert any(activity.startswith("retrying (rate_limit) in 2") for activity in seen)
    assert world.client().agents().agents[0].limited_until is None


def test_a_job_with_a_fallback_does_not_wait_so_long(world, accounts):
    accounts.fault = faults.error(429, "rate_limit_error", "Slow down", {"retry-after": 40})
    assert world.ask("hi", "claude", fallback=["echo"], timeout=30).agent == "echo"


def test_codex_may_finish_going_over_from_websockets_to_https(world, accounts):
    hanging = "supports_websockets = true\nwebsocket_connect_timeout_ms = 300"
    write(world.user_home / ".codex/config.toml", codex_config(accounts.url, tables=hanging))
    accounts.websocket_delay = 100
    world.configure("retry_patience = 0.5")
    answer = world.ask("hi", "codex")
    assert answer.text == "pong"
    assert "retry" in [event.kind for event in world.client().events(answer.job_id).events]


def test_in_a_shared_qwen_a_lasting_fault_is_neither_missed_nor_blamed_on_another(world, stub):
    world.configure("retry_patience = 4")
    slow = world.begin("slow [[hold]]", "qwen")
    failing = world.begin("[[status 500]]", "qwen")
    until(lambda: world.ask("hi", "qwen") and world.client().job(failing).ended)
    stub.release()
    assert world.outcome(failing).error_type == "unavailable"
    assert world.outcome(slow).text == "pong"


def test_a_warm_gemini_takes_vertex_from_its_variable(world, stub):
    shutil.rmtree(world.user_home / ".gemini")
    world.env |= {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GOOGLE_API_KEY": "dummy", "GOOGLE_VERTEX_BASE_URL": stub.url}
    assert world.ask("hi", "gemini", model="gemini-stub").text == "pong"
    assert len(world.raw().result("daemon.status")["warm"]["processes"]) == 1


def test_doctor_says_which_log_in_is_used_and_warns_of_a_billed_key(world, accounts):
    world.env["ANTHROPIC_API_KEY"] = "dummy"
    shown = world.parley("doctor").stdout
    assert "Warning: claude: ANTHROPIC_API_KEY is set, so that key is billed" in shown
    assert "gemini will use your Google account." in shown
    assert "codex will use what `codex login` stored." in shown
    assert "keep_warm" in shown


@pytest.mark.parametrize("agent", ["gemini", "qwen"])
def test_keep_warm_starts_it_for_a_host_with_no_model_call_and_the_first_question_uses_it(world, stub, agent):
    def pids():
        return [each["pid"] for each in world.raw().result("daemon.status")["warm"]["processes"]]

    world.configure(f"[agents.{agent}]\nkeep_warm = true")
    host = world.start().bridge()
    host.result("tools/list", {"_meta": host.meta})
    until(lambda: any(pids()))
    before = pids()
    assert not any(stub.requests)
    assert host.tool("use_agent", cli_name=agent, message="hi")["response"] == "pong"
    assert pids() == before


@pytest.mark.parametrize("warm", ["true", "false"])
def test_gemini_is_not_waited_for_through_a_backoff_that_ends_after_the_patience(world, stub, warm):
    world.configure(f"retry_patience = 2\n[agents.gemini]\nwarm = {warm}")
    assert world.failure("[[status 500]]", "gemini").error_type == "unavailable"
    events = world.client().events("last").events
    assert [event.kind for event in events].count("retry") == 1
