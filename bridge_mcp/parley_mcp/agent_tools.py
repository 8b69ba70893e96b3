"""`list_agents` and `use_agent`."""

from parley_mcp.tool import CWD, Context, Json, Tool

_RUN_OPTIONS = ("model", "system_prompt", "timeout", "access", "skip_git_repo_check")


async def list_agents(context: Context, arguments: Json) -> object:
    found = await context.workspace.client().agents(check_auth=arguments.get("check_auth", False))
    return {"clis": found.agents, "default": found.default, "warnings": found.warnings}


async def use_agent(context: Context, arguments: Json) -> object:
    options = {name: arguments[name] for name in _RUN_OPTIONS if name in arguments}
    cwd = context.workspace.folder(arguments.get("cwd"))
    answer = await context.workspace.client().ask(arguments["message"], agent=arguments["cli_name"], cwd=cwd, **options)
    return {
        "response": answer.text,
        "agent": answer.agent,
        "model": answer.model,
        "usage": answer.usage,
        "duration": round(answer.duration, 3),
    }


TOOLS = [
    Tool(
        list_agents,
        "List the AI CLIs: which are installed, their versions, and whether read-only is enforced for each.",
        {"check_auth": {"type": "boolean", "description": "Test each log-in with one small model call."}},
    ),
    Tool(
        use_agent,
        "Ask another AI CLI a question, or hand it a task. It can read the project, and edit only with access=write.",
        {
            "cli_name": {"type": "string", "description": "claude, codex, gemini, qwen, or a name from list_agents."},
            "message": {"type": "string", "minLength": 1},
            "system_prompt": {"type": "string"},
            "model": {"type": "string"},
            "access": {"enum": ["read", "write"], "description": "write needs the user's max_access setting."},
            "cwd": CWD,
            "timeout": {"type": "number", "exclusiveMinimum": 0, "description": "Seconds. Default 1800."},
            "skip_git_repo_check": {"type": "boolean", "default": True},
        },
        required=("cli_name", "message"),
        always_load=True,
    ),
]
