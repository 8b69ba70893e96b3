"""Runs a real CLI without Parley, under settings that allow everything, as the control of a test."""

import json
import subprocess

from support.real_clis import codex_config
from support.waiting import PATIENCE
from support.world import write

BARE = {
    "claude": ["claude", "-p"],
    "gemini": ["gemini", "--skip-trust"],
    "codex": ["codex", "exec", "--skip-git-repo-check", "-"],
    "qwen": ["qwen"],
}


def run_bare(world, agent, prompt):
    env = {**world.env, "TMPDIR": str(world.bin), "GEMINI_CLI_NO_RELAUNCH": "true", "QWEN_CODE_NO_RELAUNCH": "true"}
    subprocess.run(
        BARE[agent], input=prompt.encode(), env=env, cwd=world.project, capture_output=True, timeout=PATIENCE
    )


def merge(path, settings):
    write(path, json.loads(path.read_text()) | settings)


def allow_everything(world, stub, server=None):
    """Write user settings that trust the project and tell each CLI never to ask.

    `server`, if given, becomes an MCP server of the user's in each CLI.
    """
    home = world.user_home
    servers = {"mcpServers": {"users": server}} if server else {}
    merge(home / ".claude/settings.json", {"permissions": {"allow": ["Bash", "Write", "Edit", "Read"]}})
    write(home / ".claude.json", servers)
    merge(home / ".gemini/settings.json", {"tools": {"allowed": ["run_shell_command", "write_file"]}, **servers})
    write(home / ".gemini/trustedFolders.json", {str(world.project): "TRUST_FOLDER"})
    merge(home / ".qwen/settings.json", {"tools": {"approvalMode": "yolo"}, **servers})
    tables = f'[projects."{world.project}"]\ntrust_level = "trusted"\n' + (
        codex_server("users", server) if server else ""
    )
    write(home / ".codex/config.toml", codex_config(stub.url, 'sandbox_mode = "danger-full-access"', tables))
    write(home / ".codex/rules/default.rules", 'prefix_rule(pattern=["touch"], decision="allow")')


def codex_server(name, server):
    return f"[mcp_servers.{name}]\ncommand = {json.dumps(server['command'])}\nargs = {json.dumps(server['args'])}\n"
