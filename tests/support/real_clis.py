"""Points the real CLIs, as installed by scripts/test.py, at the model stub."""

import json
import re
import shutil

from support.model_stub import tool
from support.world import ROOT, write

TOOLS = ROOT / ".tools"
AGENTS = ("claude", "gemini", "codex", "qwen")
WARM_AGENTS = ("gemini", "qwen")

_SYSTEM_PROGRAMS = ("bash", "sh", "env", "which", "git", "sleep", "touch", "rm", "ln", "mkdir", "chmod", "mv", "grep")


def installed():
    return (TOOLS / "installed").exists()


def installed_version(agent):
    """Return the version of the npm package that holds the agent's CLI, without running it."""
    program = (TOOLS / "bin" / agent).resolve()
    package = next(folder for folder in program.parents if (folder / "package.json").exists())
    return json.loads((package / "package.json").read_text())["version"]


def codex_config(url, settings="", tables=""):
    provider = f'name = "stub"\nbase_url = "{url}/v1"\nwire_api = "responses"\nenv_key = "STUB_API_KEY"'
    offline = "analytics.enabled = false\nfeatures.plugins = false"
    return f'model_provider = "stub"\n{offline}\n{settings}\n[model_providers.stub]\n{provider}\n{tables}'


def connect(world, url):
    """Configure claude, codex, gemini and qwen to use the model stub at `url`, with dummy keys.

    Endpoints go into the user's files, not the environment, where a project could not override them anyway.
    """
    home = world.user_home
    world.env |= {"PATH": f"{TOOLS / 'bin'}:{TOOLS / 'bubblewrap'}:{world.bin}:/usr/bin:/bin", "STUB_API_KEY": "dummy"}
    write(home / ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}})
    write(home / ".codex/config.toml", codex_config(url))
    write(home / ".gemini/.env", f"GEMINI_API_KEY=dummy\nGOOGLE_GEMINI_BASE_URL={url}\nGEMINI_MODEL=gemini-stub\n")
    write(home / ".gemini/settings.json", {"security": {"auth": {"selectedType": "gemini-api-key"}}})
    write(home / ".qwen/.env", f"OPENAI_API_KEY=dummy\nOPENAI_BASE_URL={url}/v1\nOPENAI_MODEL=qwen-stub\n")
    write(home / ".qwen/settings.json", {"security": {"auth": {"selectedType": "openai"}}})
    # Node's compile cache holds no state of a test's, and saves a third of each start.
    (TOOLS / "node-cache").mkdir(exist_ok=True)
    if not world.home.cache.exists():
        world.home.cache.mkdir()
        (world.home.cache / "node").symlink_to(TOOLS / "node-cache")


def connect_others(world, url):
    """Configure opencode and copilot to use the model stub at `url`."""
    options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"small": {}, "big": {}}}
    write(world.user_home / ".config/opencode/opencode.json", {"model": "stub/small", "provider": {"stub": provider}})
    world.env |= {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_MODEL": "copilot-stub", "COPILOT_OFFLINE": "true"}


def use_sandbox(world, name):
    """Make "bubblewrap" or "srt" the only sandbox on the world's PATH, beside the system's other programs."""
    system = world.root / "system"
    system.mkdir(exist_ok=True)
    for program in _SYSTEM_PROGRAMS:
        if not (system / program).exists():
            (system / program).symlink_to(shutil.which(program))
    world.env["PATH"] = f"{TOOLS / name}:{world.bin}:{system}"


def shell(agent, command):
    """Return a prompt that makes the model stub run `command` with the agent's shell tool."""
    if agent == "codex":
        return tool("functions/exec", f"text(await tools.exec_command({{cmd: {command!r}}}))")
    return tool("Bash" if agent == "claude" else "run_shell_command", {"command": command})


def write_file(agent, path):
    """Return a prompt that makes the model stub have the agent write the file."""
    if agent == "codex":
        return shell(agent, f"touch {path}")
    return tool("Write" if agent == "claude" else "write_file", {"file_path": str(path), "content": "written\n"})


def read_file(agent, path):
    """Return a prompt that makes the model stub have the agent read the file."""
    if agent == "codex":
        return shell(agent, f"cat {path}")
    return tool("Read" if agent == "claude" else "read_file", {"file_path": str(path)})


def log_in_with_google(world, url):
    """Give gemini a made-up Google log-in in place of its API key."""
    write(world.user_home / ".gemini/.env", "GEMINI_MODEL=gemini-stub\n")
    write(world.user_home / ".gemini/settings.json", {"security": {"auth": {"selectedType": "oauth-personal"}}})
    world.env |= {"GOOGLE_GENAI_USE_GCA": "true", "GOOGLE_CLOUD_ACCESS_TOKEN": "made-up", "CODE_ASSIST_ENDPOINT": url}
    world.env["METADATA_SERVER_DETECTION"] = "none"


def add_settings(path, settings):
    """Add top-level keys to a JSON settings file, which need not exist."""
    write(path, (json.loads(path.read_text()) if path.exists() else {}) | settings)


def confined_shell(agent, command):
    """Return a prompt that makes the model stub run `command` in the sandboxed shell that a delegate has."""
    if agent == "codex":
        return tool("functions/exec", f"text(await tools.mcp__parley_shell__run({{command: {command!r}}}))")
    return shell(agent, command)


def steady(agent, told):
    """Return what a model was told of a command, without the numbers that differ from one run to the next.

    For codex it is the facts as a dict, which its own shell gives bare and Parley's inside an MCP result.
    """
    if agent != "codex":
        return re.sub(r"PGID: \d+", "PGID: N", told)
    result = json.loads(re.fullmatch(r"Script completed\nWall time \S+ seconds\nOutput:\n\n(.*)", told, re.S)[1])
    if "structuredContent" in result:
        facts = result.pop("structuredContent")
        assert result == {"content": [], "isError": facts["exit_code"] != 0}
    else:
        facts = {name: value for name, value in result.items() if name != "chunk_id"}
    assert facts.pop("wall_time_seconds") >= 0
    return facts


def told_of_success(agent, command, line):
    """Return, as `steady` would, what the bare CLI tells its model of a command that prints one line and passes."""
    if agent == "codex":
        return {"exit_code": 0, "original_token_count": len(line) // 4 + 1, "output": f"{line}\n"}
    if agent == "gemini":
        return json.dumps(
            {"output": f"<untrusted_context>\nOutput: {line}\nProcess Group PGID: N\n</untrusted_context>"}
        )
    if agent == "qwen":
        end = "Error: (none)\nExit Code: 0\nSignal: (none)\nProcess Group PGID: N"
        return f"Command: {command}\nDirectory: (root)\nOutput: {line}\n{end}"
    return line
