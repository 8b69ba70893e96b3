"""`list_agents` and `use_agent`."""

from parley.connection import OnProgress
from parley_mcp.results import trail
from parley_mcp.tool import CWD, FILES, RUN_OPTIONS, STRINGS, WAIT, Context, Json, Tool
from parley_mcp.waiting import result_or_task, still_running
from parley_protocol.agents import DEMO_NOTE, Answer
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import JobPage
from parley_protocol.methods import AGENTS_ADD

_PARAMETERS = {
    "cli_name": "agent",
    "session_id": "conversation",
    **{name: name for name in (*RUN_OPTIONS, "model", "access", "resume", "args", "files")},
}


async def list_agents(context: Context, arguments: Json) -> object:
    found = await context.scope.client().agents(check_auth=arguments.get("check_auth", False))
    clis = [each for each in found.agents if each.note != DEMO_NOTE]  # a script is no second opinion
    return {"clis": clis, "default": found.default, "warnings": found.warnings}


async def use_agent(context: Context, arguments: Json) -> object:
    options = {ours: arguments[theirs] for theirs, ours in _PARAMETERS.items() if theirs in arguments}
    options["cwd"] = context.scope.folder(arguments.get("cwd"))
    client = context.scope.client()
    message = arguments["message"]
    if arguments.get("run_async"):
        job = await client.start(message, **options)
        return still_running(job.job_id, "queued") | trail.changes(job)

    async def ask(on_progress: OnProgress) -> Json:
        try:
            answer = await client.ask(message, on_progress=on_progress, **options)
        except ParleyError as error:
            if error.data.get("limit") != "message_bytes" or "job_id" not in error.data:
                raise
            page = await client.job(error.data["job_id"])  # too long for one message, which pages do not mind
            return _result(page) | await trail.summary(client, page.job_id)
        if answer.tool_calls and answer.job_id:
            return _result(answer) | await trail.summary(client, answer.job_id)
        return _result(answer)

    return await result_or_task(context, arguments.get("wait"), ask)


def _result(answer: Answer | JobPage) -> Json:
    return {
        "response": answer.text,
        "agent": answer.agent,
        "model": answer.model,
        "usage": answer.usage,
        "duration": round(answer.duration, 3),
        "task_id": answer.job_id,
        **trail.changes(answer),
        **trail.data(answer),
    }


async def add_agent(context: Context, arguments: Json) -> object:
    added = await context.scope.client().call(AGENTS_ADD.name, arguments)
    return {"success": True, "message": f"{added['name']} is now in the user's config.", "cli": added}


TOOLS = [
    Tool(
        list_agents,
        "List the AI CLIs: which are installed, their versions, and whether read-only is enforced for each.",
        {"check_auth": {"type": "boolean", "description": "Test each log-in with one small model call."}},
    ),
    Tool(
        use_agent,
        "Ask another AI CLI for a second opinion. It can read the project. For a change, use delegate_task.",
        {
            "cli_name": {"type": "string", "description": "claude, codex, gemini, qwen, or one from list_agents."},
            "message": {"type": "string", "minLength": 1},
            "model": {"type": "string"},
            "access": {"enum": ["read", "write"], "description": "write needs the user's max_access setting."},
            "session_id": {"type": "string", "description": "Any name. Calls with the same one form a conversation."},
            "resume": {"type": "boolean", "default": True, "description": "false starts that conversation over."},
            "run_async": {"type": "boolean", "description": "Return a task_id at once."},
            "files": FILES,
            "wait": WAIT,
            "cwd": CWD,
            **RUN_OPTIONS,
            "args": {**STRINGS, "description": "CLI flags, only from the agent's supported_args."},
        },
        required=("cli_name", "message"),
        always_load=True,
    ),
    Tool(
        add_agent,
        "Add an agent for good: a command that reads a prompt on stdin and answers on stdout, or an ACP agent.",
        {
            "name": {"type": "string"},
            "command": {"type": "string", "description": "One program; arguments go in extra_args."},
            "driver": {"enum": ["file", "acp"]},
            "extra_args": STRINGS,
            "timeout": {"type": "number", "exclusiveMinimum": 0},
            "env_vars": {"type": "object", "additionalProperties": {"type": "string"}},
            "supports_skip_git_check": {"type": "boolean"},
            "skip_git_check_position": {"enum": ["before_extra_args", "after_extra_args"]},
            "supported_args": STRINGS,
        },
        required=("name", "command"),
        extra="add_agent",
    ),
]
