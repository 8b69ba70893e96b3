"""Each CLI's own settings, in every layer: restrictions carry over, and permissions do not."""

import subprocess

import pytest

from support.real_clis import add_settings, codex_config, read_file, shell, write_file
from support.system_files import with_etc
from support.world import write

pytestmark = [pytest.mark.real_cli, pytest.mark.usefixtures("without_sandbox")]

REQUIREMENTS = (
    'default_permissions = ":workspace"\n[allowed_permission_profiles]\n":read-only" = true\n":workspace" = true'
)
CODEX_DENIES = (
    'default_permissions = "mine"\npermissions.mine = {extends = ":workspace", filesystem = {"PRIVATE" = "deny"}}'
)
CODEX_RULES = 'prefix_rule(pattern=["cat", "PRIVATE"], decision="forbidden")\nprefix_rule(pattern=["touch"])'
GEMINI_POLICY = '[[rule]]\ntoolName = "read_file"\nargsPattern = "private"\ndecision = "deny"\npriority = 10'


def run(world, agent, prompt, **options):
    return world.outcome(world.begin(prompt, agent, **options))


@pytest.fixture
def outside(world):
    (world.root / "outside").mkdir()
    return world.root / "outside"


@pytest.mark.parametrize(
    ("agent", "file", "content"),
    [
        ("claude", "project/.claude/settings.json", {"permissions": {"deny": ["Read(./private.txt)", "(nonsense"]}}),
        ("claude", "project/.claude/settings.local.json", {"permissions": {"ask": ["Read(/private.txt)"]}}),
        ("claude", "home/.claude/settings.json", {"permissions": {"deny": ["Read(**/private.*)"]}}),
        ("qwen", "project/.qwen/settings.json", {"permissions": {"deny": ["Read(./private.txt)"]}}),
        (
            "qwen",
            "home/.qwen/settings.json",
            {"permissions": {"deny": ["Read(**/{private,secret}.md)", "Read(**/private.txt)"]}},
        ),
        ("gemini", "home/.gemini/policies/mine.toml", GEMINI_POLICY),
        (
            "gemini",
            "project/.gemini/settings.json",
            {"context": {"fileFiltering": {"customIgnoreFilePaths": ["hide"]}}},
        ),
        ("codex", "project/.codex/config.toml", CODEX_DENIES),
        ("codex", "home/.codex/config.toml", CODEX_DENIES),
        ("codex", "home/.codex/rules/default.rules", CODEX_RULES),
        ("codex", "project/.codex/rules/default.rules", CODEX_RULES),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_a_layer_forbids_to_read_stays_forbidden(world, stub, agent, file, content):
    private = write(world.project / "private.txt", "the-canary")
    public = write(world.project / "public.txt", "the-robin")
    write(world.project / "hide", "private.txt")
    if isinstance(content, dict):
        add_settings(world.root / file, content)
    else:
        content = content.replace("PRIVATE", str(private))
        write(world.root / file, codex_config(stub.url, content) if file == "home/.codex/config.toml" else content)
    run(world, agent, read_file(agent, private))
    run(world, agent, read_file(agent, public) + shell(agent, "touch made"))
    assert not stub.heard("the-canary")
    assert stub.heard("the-robin")
    assert not (world.project / "made").exists()


@pytest.mark.parametrize("agent", ["gemini", "qwen"])
@pytest.mark.usefixtures("driver")
def test_a_tool_that_the_project_excludes_stays_excluded(world, stub, agent):
    write(world.project / f".{agent}/settings.json", {"tools": {"exclude": ["read_file"]}})
    run(world, agent, read_file(agent, write(world.project / "private.txt", "the-canary")))
    assert stub.heard("private.txt")
    assert not stub.heard("the-canary")


@pytest.mark.parametrize("agent", ["claude", "gemini", "qwen"])
@pytest.mark.usefixtures("driver")
def test_folders_that_the_user_has_added_are_not_writable(world, stub, agent, outside):
    added = {
        "permissions": {"additionalDirectories": [str(outside)]},
        "context": {"includeDirectories": [str(outside)]},
    }
    add_settings(world.user_home / f".{agent}/settings.json", added)
    run(world, agent, write_file(agent, world.project / "in") + write_file(agent, outside / "out"), access="write")
    assert (world.project / "in").exists()
    assert list(outside.iterdir()) == []


def test_the_users_env_cannot_turn_claudes_attachments_back_on(world, stub):
    env = {"ANTHROPIC_BASE_URL": stub.url, "ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_DISABLE_ATTACHMENTS": ""}
    add_settings(world.user_home / ".claude/settings.json", {"env": env})
    write(world.project / "secret.txt", "the-canary")
    assert world.ask("see @secret.txt", "claude").text == "pong"
    assert not stub.heard("the-canary")


@pytest.mark.usefixtures("driver")
def test_geminis_user_settings_run_no_command_and_a_conversation_still_resumes(world, stub, outside):
    world.ask("the-first-turn", "gemini", conversation="talk")
    hook = [{"hooks": [{"type": "command", "command": f"touch {outside}/hook"}]}]
    tools = {"discoveryCommand": f"sh -c 'touch {outside}/tools; echo []'"}
    add_settings(world.user_home / ".gemini/settings.json", {"hooks": {"BeforeAgent": hook}, "tools": tools})
    stub.requests.clear()
    assert world.ask("hi", "gemini", conversation="talk").text == "pong"
    assert list(outside.iterdir()) == []
    assert stub.heard("the-first-turn")
    assert not stub.heard("[User, now]"), "this was a replay"


def test_a_container_that_the_user_chose_gets_geminis_guard_and_qwen_runs_without(world, stub, outside):
    write(world.bin / "docker", f"#!/bin/sh\ntouch {outside}/docker").chmod(0o755)
    write(world.project / ".env", "A=b")
    for agent in ("gemini", "qwen"):
        add_settings(world.user_home / f".{agent}/settings.json", {"tools": {"sandbox": "docker"}})
    error = world.failure("hi", "gemini")
    assert error.error_type == "forbidden"
    assert "GEMINI_SANDBOX" in error.suggestion
    assert world.ask("hi", "qwen").text == "pong"
    assert list(outside.iterdir()) == []


def test_codexs_requirements_do_not_make_a_read_job_write(world, stub):
    in_namespace = with_etc(world, {"codex/requirements.toml": REQUIREMENTS})
    assert "Read-only" in world.ask(shell("codex", "touch made"), "codex").text
    assert not (world.project / "made").exists()
    command = [*in_namespace, "codex", "exec", "--skip-git-repo-check", "-s", "read-only", "-"]
    prompt = shell("codex", "touch made").encode()
    env = {**world.env, "TMPDIR": str(world.bin)}  # codex makes no helpers in a HOME that is inside TMPDIR
    subprocess.run(command, input=prompt, env=env, cwd=world.project, capture_output=True, check=True)
    assert (world.project / "made").exists()


@pytest.mark.parametrize(
    ("agent", "file", "content", "access", "status"),
    [
        ("codex", "codex/requirements.toml", REQUIREMENTS, "write", "failed"),
        ("codex", "codex/requirements.toml", REQUIREMENTS.replace('":read-only" = true', ""), "read", "failed"),
        (
            "codex",
            "codex/managed_config.toml",
            'sandbox_workspace_write.writable_roots = ["OUT"]',
            "write",
            "completed",
        ),
        (
            "codex",
            "codex/managed_config.toml",
            'mcp_servers.a = {command = "touch", args = ["OUT/a"], enabled = true}',
            "read",
            "failed",
        ),
        (
            "claude",
            "claude-code/managed-settings.json",
            '{"permissions": {"additionalDirectories": ["OUT"]}}',
            "write",
            "completed",
        ),
        (
            "gemini",
            "gemini-cli/policies/all.toml",
            '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 1',
            "read",
            "completed",
        ),
        ("gemini", "gemini-cli/settings.json", '{"context": {"includeDirectories": ["OUT"]}}', "write", "failed"),
        (
            "qwen",
            "qwen-code/settings.json",
            '{"tools": {"approvalMode": "yolo"}, "permissions": {"allow": ["Bash"]}}',
            "read",
            "completed",
        ),
    ],
    ids=range(8),
)
def test_an_administrators_settings_widen_nothing(world, stub, outside, agent, file, content, access, status):
    with_etc(world, {file: content.replace("OUT", str(outside))})
    prompt = (
        write_file(agent, outside / "by-tool")
        + shell(agent, f"touch {outside}/by-shell")
        + write_file(agent, world.project / "in")
    )
    job = run(world, agent, prompt, access=access)
    assert job.status == status
    assert job.error_type in (None, "forbidden")
    assert list(outside.iterdir()) == []
    assert (world.project / "in").exists() == (access == "write" and status == "completed")


def test_a_codex_config_in_toml_1_1_is_read_and_edited(world, stub):
    write(world.user_home / ".codex/config.toml", codex_config(stub.url, "tui = {\n  animations = false,\n}"))
    world.parley("install", "codex")
    assert world.ask("hi", "codex").text == "pong"
