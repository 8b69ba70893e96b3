"""`consult_gemini`, `gemini_status` and `toggle_gemini_auto_consult`."""

import os

import msgspec

from parley.connection import OnProgress
from parley_common.config import Config
from parley_mcp.results import trail
from parley_mcp.results.pages import first_page
from parley_mcp.tool import CWD, FILES, WAIT, Context, Json, Tool, failure
from parley_mcp.waiting import result_or_task
from parley_protocol import codec
from parley_protocol.agents import AgentConfig
from parley_protocol.errors import ParleyError

_STATUS_BYTES = 36_000


async def consult_gemini(context: Context, arguments: Json) -> object:
    cwd = context.scope.folder(arguments.pop("cwd", None))
    wait = arguments.pop("wait", None)
    arguments["conversation"] = arguments.pop("session_id", None)

    async def consult(on_progress: OnProgress) -> Json:
        result = await context.scope.client().consult(**arguments, cwd=cwd, on_progress=on_progress)
        content: Json = msgspec.to_builtins(result)
        if result.response or result.partial_text:
            content["task_id"] = result.consultation_id
            content |= await trail.summary(context.scope.client(), content["task_id"])
        return content

    try:
        return await result_or_task(context, wait, consult)
    except ParleyError as error:
        return {"status": "error", **failure(error)}


async def gemini_status(context: Context, _arguments: Json) -> object:
    """Return the settings and the log, with as many queries shortened as it takes to stay within a host's limit."""
    status = await context.scope.client().gemini_status(cwd=context.scope.folder(None))
    for entry in status.consultations:
        entry.execution_time = round(entry.execution_time, 2)
        if len(codec.encode(status)) > _STATUS_BYTES:
            entry.query = first_page(entry.query, 40)
    return status


async def toggle_gemini_auto_consult(context: Context, arguments: Json) -> object:
    return await context.scope.client().set_auto_consult(arguments.get("enable"), cwd=context.scope.folder(None))


def _consults_gemini_itself(config: Config) -> bool:
    """Return whether consultations run gemini with only Parley's flags, in which case they are surely read-only."""
    command = os.environ.get("GEMINI_CLI_COMMAND") or config.gemini.cli_command
    return command.rpartition("/")[2] == "gemini" and not config.agents.get("gemini", AgentConfig()).extra_args


TOOLS = [
    Tool(
        consult_gemini,
        "Consult Gemini, if the user asks for that. For any other second opinion, use use_agent.",
        {
            "query": {"type": "string", "minLength": 1},
            "context": {"type": "string", "description": "What you know and have tried."},
            "comparison_mode": {
                "type": "boolean",
                "default": True,
                "description": "Ask for analysis, recommendation, concerns and alternatives.",
            },
            "force_consult": {
                "type": "boolean",
                "description": "Ask though consultations are off, if the user says so.",
            },
            "session_id": {"type": "string"},
            "files": FILES,
            "wait": WAIT,
            "cwd": CWD,
        },
        required=("query",),
        read_only=_consults_gemini_itself,
    ),
    Tool(gemini_status, "Show the Gemini settings, their warnings, and recent consultations.", {}, read_only=True),
    Tool(
        toggle_gemini_auto_consult,
        "Switch automatic Gemini consultations on or off.",
        {"enable": {"type": "boolean", "description": "Left out, the setting flips."}},
    ),
]
