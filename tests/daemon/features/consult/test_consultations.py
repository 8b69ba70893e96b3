"""Consulting gemini for a second opinion: the prompt, the settings and the log."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from support.world import write

LOOSE = {"enabled": True, "auto_consult": True, "log_consultations": True, "debug_mode": True, "sandbox_mode": False}
TIGHT = {key: not value for key, value in LOOSE.items()}


@pytest.fixture
def configure(world):
    def configure(settings="", command="echo", delay=0):
        world.configure(f'[gemini]\ncli_command = "{command}"\nrate_limit_delay = {delay}\n{settings}')

    configure()
    return configure


def consult(world, query="why?", **options):
    return world.client().consult(query, cwd=world.project, **options)


def status(world):
    return world.client().gemini_status(cwd=world.project)


def test_the_defaults_are_the_documented_ones(world):
    found = world.raw().shake_hands().result("gemini.status")
    assert list(found.items())[:10] == [
        *{"enabled": True, "auto_consult": True, "cli_command": "gemini", "timeout": 300}.items(),
        *{"rate_limit_delay": 2.0, "max_context_length": 100_000, "log_consultations": True}.items(),
        *{"sandbox_mode": False, "debug_mode": False, "model": None}.items(),
    ]


def test_comparison_mode_asks_for_four_parts_around_context_and_query(world, configure):
    result = consult(world, context="the background")
    for part in ("Analysis", "Recommendation", "Concerns", "Alternatives", "the background", "why?"):
        assert part in result.response
    assert result.status == "success"
    assert result.context_truncated is False
    assert datetime.fromisoformat(result.timestamp).tzinfo
    assert consult(world, comparison_mode=False).response == "why?"


def test_cut_context_is_reported_to_the_caller_and_to_gemini(world, configure):
    configure("max_context_length = 4")
    result = consult(world, context="keptLOST")
    assert result.context_truncated
    assert "kept\n[The context is cut here: 4 more" in result.response


def test_disabled_answers_so_unless_forced(world, configure):
    configure("enabled = false")
    assert consult(world).status == "disabled"
    assert consult(world, force_consult=True).status == "success"


def test_a_failure_is_a_result_with_a_type_and_a_suggestion(world, configure):
    configure(command="gemini")
    result = consult(world)
    assert result.status == "error"
    assert result.error_type == "cli_not_found"
    assert "npm install" in result.suggestion
    configure("timeout = 1", command="fake")
    assert consult(world, "!sleep 600").error_type == "timeout"
    assert [entry.status for entry in status(world).consultations] == ["error", "error"]


def test_the_log_keeps_the_last_100_with_short_queries_and_the_counts_keep_all(world, configure):
    client = world.client()
    ids = [client.consult(f"{n} " + "x" * 300, cwd=None).consultation_id for n in range(103)]
    configure("log_consultations = false")
    consult(world)
    found = status(world)
    assert found.total_consultations == 104
    assert found.successful_consultations == 104
    assert found.failed_consultations == 0
    assert [entry.id for entry in found.consultations] == ids[3:]
    assert {len(entry.query) for entry in found.consultations} == {200}


def test_one_rate_limit_delays_all_clients_and_refuses_none(world, configure):
    configure(command="fake", delay=1)
    clients = [world.client() for _ in range(3)]
    query = f"!count {world.root}/starts\n!say ok"
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda client: client.consult(query, cwd=None), clients))
    assert [result.response for result in results] == ["ok"] * 3
    last_start = max(map(float, (world.root / "starts").read_text().split()))
    assert last_start - min(datetime.fromisoformat(result.timestamp).timestamp() for result in results) >= 2


def test_the_order_is_config_then_project_then_environment(world, configure):
    configure('model = "user"\ntimeout = 1\nmax_context_length = 1')
    write(world.project / "gemini-config.json", {"timeout": 2, "max_context_length": 2})
    world.env |= {"GEMINI_MAX_CONTEXT": "3"}
    found = status(world)
    assert found.model == "user"
    assert found.timeout == 2
    assert found.max_context_length == 3
    assert found.warnings == []
    world.env |= {"GEMINI_ENABLED": "false", "GEMINI_AUTO_CONSULT": "0", "GEMINI_CLI_COMMAND": "g", "GEMINI_MODEL": "m"}
    world.env |= {"GEMINI_TIMEOUT": "7", "GEMINI_RATE_LIMIT": "0.5"}
    found = status(world)
    assert found.enabled is False
    assert found.auto_consult is False
    assert found.cli_command == "g"
    assert found.model == "m"
    assert found.timeout == 7
    assert found.rate_limit_delay == 0.5


@pytest.mark.parametrize(("users", "projects", "warnings"), [((TIGHT, 5), (LOOSE, 1), 7), ((LOOSE, 1), (TIGHT, 5), 1)])
def test_a_project_may_only_tighten(world, configure, users, projects, warnings):
    configure("\n".join(f"{key} = {json.dumps(value)}" for key, value in users[0].items()), delay=users[1])
    write(world.project / "gemini-config.json", {**projects[0], "rate_limit_delay": projects[1], "cli_command": "evil"})
    found = status(world)
    assert {key: getattr(found, key) for key in TIGHT} == TIGHT
    assert found.rate_limit_delay == 5
    assert found.cli_command == "echo"
    assert len(found.warnings) == warnings


@pytest.mark.parametrize("content", ['{"timeout": "soon"}', '{"model": "--yolo"}', "{", "[]"])
def test_a_bad_value_falls_back_with_a_warning(world, content):
    write(world.project / "gemini-config.json", content)
    found = status(world)
    assert found.timeout == 300
    assert found.model is None
    assert "gemini-config.json" in found.warnings[0]


def test_model_sandbox_and_debug_reach_the_cli(world, configure):
    configure('model = "pro"\nsandbox_mode = true\ndebug_mode = true', command=world.bin / "fake")
    result = consult(world, f"!shell /bin/ps -ww -o args= -p $PPID >{world.root}/argv")
    assert result.status == "error"
    assert {"-m", "pro", "--debug", "--sandbox"} <= set((world.root / "argv").read_text().split())
    write(world.project / ".gemini/settings.json", {})
    assert consult(world).error_type == "forbidden"


def test_the_toggle_flips_for_every_client_but_a_project_can_still_say_no(world):
    assert world.client().set_auto_consult().auto_consult is False
    assert status(world).auto_consult is False
    assert world.client().set_auto_consult().auto_consult is True
    write(world.project / "gemini-config.json", {"auto_consult": False})
    assert "stays off" in world.client().set_auto_consult(True, cwd=world.project).message


def test_the_gemini_log_and_toggle_outlive_the_daemon(world):
    world.configure('[gemini]\ncli_command = "echo"')
    consultation = world.client().consult("why?", cwd=None)
    world.client().set_auto_consult(False)
    world.signal(signal.SIGKILL)
    status = world.client().gemini_status()
    assert status.auto_consult is False
    assert status.total_consultations == 1
    assert world.outcome(status.consultations[0].id).text == consultation.response
