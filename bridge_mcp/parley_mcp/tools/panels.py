"""`use_agents`, `start_meeting`, `get_meeting_status` and `review_changes`."""

from parley.connection import OnProgress
from parley_mcp.results import panels as panel_results
from parley_mcp.results.pages import first_page
from parley_mcp.results.reviews import of_review
from parley_mcp.tool import CWD, FILES, RUN_OPTIONS, STRINGS, WAIT, Context, Json, Tool
from parley_mcp.waiting import result_or_task
from parley_protocol.errors import ParleyError

_AGENTS = {**STRINGS, "description": "NAME or NAME:MODEL. Default: all."}
_FLAG = {"type": "boolean"}
_TEXT = {"type": "string"}
_SECONDS = {"type": "number", "exclusiveMinimum": 0}


async def use_agents(context: Context, arguments: Json) -> object:
    prompt = arguments.pop("message")
    agents = arguments.pop("cli_names", ())
    wait = arguments.pop("wait", None)
    arguments["cwd"] = context.scope.folder(arguments.get("cwd"))

    async def ask(on_progress: OnProgress) -> Json:
        result = await context.scope.client().ask_panel(prompt, agents=agents, on_progress=on_progress, **arguments)
        return {"prompt": first_page(prompt, 2000), **panel_results.of_answers(result)}

    return await result_or_task(context, wait, ask)


async def start_meeting(context: Context, arguments: Json) -> object:
    wait = arguments.pop("wait", 0)
    arguments["cwd"] = context.scope.folder(arguments.get("cwd"))
    meeting = await context.scope.client().meet(**arguments, detach=True)
    if wait:
        return await get_meeting_status(context, {"meeting_id": meeting.meeting_id, "timeout": wait})
    advice = "Call get_meeting_status with this meeting_id and timeout=240."
    return {**panel_results.of_meeting(meeting), "message": advice}


async def get_meeting_status(context: Context, arguments: Json) -> object:
    client = context.scope.client()
    job_id = arguments["meeting_id"]
    await client.job(
        job_id, wait=context.wait_limits.allow(arguments.get("timeout", 0)), limit=0, on_progress=context.on_progress
    )
    meeting = (await client.panel(job_id)).meeting
    if meeting is None:
        raise ParleyError.invalid_params(f"{job_id} is not a meeting; get_task_status has its result.")
    return panel_results.of_meeting(meeting)


async def review_changes(context: Context, arguments: Json) -> object:
    wait = arguments.pop("wait", None)
    arguments["cwd"] = context.scope.folder(arguments.get("cwd"))

    async def review(on_progress: OnProgress) -> Json:
        return of_review(await context.scope.client().review(**arguments, on_progress=on_progress))

    return await result_or_task(context, wait, review)


TOOLS = [
    Tool(
        use_agents,
        "Put one question to several AI CLIs at once, and get each one's answer.",
        {
            "message": {"type": "string", "minLength": 1},
            "cli_names": _AGENTS,
            "files": FILES,
            **RUN_OPTIONS,
            "wait": WAIT,
            "cwd": CWD,
        },
        required=("message",),
    ),
    Tool(
        start_meeting,
        "Let agents discuss a proposal in rounds, and vote on it. Each round costs one call per agent.",
        {
            "topic": {
                "type": "string",
                "minLength": 1,
                "description": "A proposal that one can agree or disagree with.",
            },
            "agents": {**STRINGS, "minItems": 2},
            "max_rounds": {"type": "integer", "minimum": 1, "maximum": 20, "default": 5},
            "timeout_per_round": {**_SECONDS, "default": 300},
            "consensus_type": {"enum": ["unanimous", "supermajority", "majority"], "default": "unanimous"},
            "wait": {**WAIT, "description": "Seconds to wait for its end. Default 0."},
            "cwd": CWD,
        },
        required=("topic", "agents"),
    ),
    Tool(
        get_meeting_status,
        "Get a meeting's rounds, votes, outcome and dissent.",
        {
            "meeting_id": {"type": "string"},
            "timeout": {**WAIT, "description": "Seconds to wait for its end. Default 0."},
        },
        required=("meeting_id",),
        read_only=True,
    ),
    Tool(
        review_changes,
        "Before a commit or merge: have other agents review the changes. `verified` only means that a finding's quote "
        "exists; with prove, `reproduced` means that a test showed it.",
        {
            "base": {"type": "string", "description": "Review the commits since this git ref instead."},
            "with_uncommitted": _FLAG,
            "staged": _FLAG,
            "commit": _TEXT,
            "range": _TEXT,
            "patch": _TEXT,
            "paths": STRINGS,
            "exclude": STRINGS,
            "job": _TEXT,
            "intent": _TEXT,
            "prove": _FLAG,
            "fix": {**_FLAG, "description": "Also gather the tests and fixes as one patch."},
            "check": _TEXT,
            "prover": _TEXT,
            "agents": _AGENTS,
            "focus": {"type": "string", "description": "What to look at above all."},
            "timeout": _SECONDS,
            "wait": WAIT,
            "cwd": CWD,
        },
        always_load=True,
    ),
]
