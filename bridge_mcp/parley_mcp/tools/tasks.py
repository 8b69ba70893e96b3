"""`get_task_status`, `steer_task` and `cancel_task`. A task is a job, in other-agents-mcp's words."""

from pathlib import Path

from parley import AsyncClient
from parley_mcp.results import panels as panel_results
from parley_mcp.results import trail
from parley_mcp.results.pages import first_page
from parley_mcp.tool import Context, Json, Tool, failure
from parley_mcp.tools import delegation as delegation_tools
from parley_mcp.tools.verification import verification_result
from parley_mcp.waiting import still_running
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import Job, JobPage
from parley_protocol.limits import LIMITS
from parley_protocol.panels import PANEL_KINDS

_TASK_ID = {"type": "string"}
_LISTED = 20
_SEARCHED = 500
_MORE_THAN_A_PAGE = LIMITS.page_bytes + 1


async def get_task_status(context: Context, arguments: Json) -> object:
    client = context.scope.client()
    if "task_id" not in arguments:
        return await _recent_tasks(client, context.scope.listed_folder)
    offset = int(arguments.get("offset", 0))
    wait = context.wait_limits.allow(arguments.get("timeout", 0))
    with_remarks = arguments.get("with_remarks", False)
    try:
        page = await client.job(
            arguments["task_id"],
            wait=wait,
            offset=offset,
            limit=_MORE_THAN_A_PAGE,
            with_remarks=with_remarks,
            on_progress=context.on_progress,
        )
    except ParleyError as error:
        if error.error_type != "not_found":
            raise
        error.data["suggestion"] = "Call get_task_status without a task_id to list the recent ones."
        return {"status": "not_found", **failure(error)}
    if page.ended and page.kind in ("delegation", "candidate") and not with_remarks:
        return await _delegated_task_result(client, page, offset)
    if page.status == "completed" and page.kind == "verification":
        return {**_task_result(page), "result": verification_result(await client.verification(page.job_id))}
    if page.ended and page.kind in PANEL_KINDS and "offset" not in arguments:
        panel = await client.panel(page.job_id)
        return {
            **_task_result(page),
            **({"partial_text": ""} if page.error else {}),
            "result": panel_results.of_panel(panel),
        }
    actions = await trail.summary(client, page.job_id) if page.ended and not offset else {}
    return (
        _task_result(page)
        | actions
        | {key: value for key, value in (("offset", offset), ("with_remarks", with_remarks)) if value}
    )


async def steer_task(context: Context, arguments: Json) -> object:
    job = await context.scope.client().steer(arguments["task_id"], arguments["text"])
    return still_running(job.job_id, "going on with the remark")


async def cancel_task(context: Context, arguments: Json) -> object:
    client = context.scope.client()
    job = await client.cancel(arguments["task_id"])
    if job.status != "cancelled":
        return {"task_id": job.job_id, "status": _status(job), "message": "It had already ended."}
    page = await client.job(job.job_id, limit=_MORE_THAN_A_PAGE)
    return {"task_id": job.job_id, "status": "cancelled", "partial_text": page.text, **trail.changes(job)}


async def _delegated_task_result(client: AsyncClient, page: JobPage, offset: int) -> Json:
    """Return the result of a delegation or a candidate that has ended. Here `offset` is into the patch."""
    if offset:
        patch = await delegation_tools.patch_page(client, page.job_id, offset)
        return {"task_id": page.job_id, "status": _status(page), "offset": offset, **patch}
    if page.kind == "candidate":
        page.text = first_page(page.text, 2000)
        return _task_result(page) | await delegation_tools.patch_page(client, page.job_id, 0)
    result = await delegation_tools.delegation_result(client, await client.delegation(page.job_id))
    return {**_task_result(page), **({"partial_text": ""} if page.error else {}), "result": result}


async def _recent_tasks(client: AsyncClient, folder: Path) -> Json:
    """List the recent tasks of a folder and of any below it. An older one is listed too while it is running."""
    own = await client.jobs(cwd=folder, limit=_LISTED + 1)
    all_recent = await client.jobs(limit=_SEARCHED)
    real = folder.resolve()
    below = [job for job in all_recent.jobs if Path(job.cwd).is_relative_to(real)]
    jobs = sorted({job.job_id: job for job in below + own.jobs}.values(), key=lambda job: job.created_at, reverse=True)
    shown = [job for place, job in enumerate(jobs) if place < _LISTED or not job.ended][: 3 * _LISTED]
    more = {"message": "Older tasks are not listed."} if len(shown) < len(jobs) else {}
    return {"tasks": list(map(_list_entry, shown)), "warnings": own.warnings, **more}


def _status(job: Job) -> str:
    """Return "running", "completed" or "failed". The last includes a job that was cancelled or interrupted."""
    return "running" if not job.ended else "failed" if job.error else "completed"


def _task_result(page: JobPage) -> Json:
    """Return a task's state with its text, its failure, or the advice to wait."""
    fields: Json = {
        "task_id": page.job_id,
        "status": _status(page),
        "agent": page.agent,
        "elapsed_time": round(page.duration, 3),
        **trail.changes(page),
    }
    if page.context_truncated:
        fields["context_truncated"] = True
    if not page.ended:
        return {**fields, **still_running(page.job_id, page.activity)}
    if page.error:
        data = {"error_type": page.error_type, "suggestion": page.suggestion, "partial_text": page.text}
        data |= {"resets_at": page.resets_at} if page.resets_at else {}
        return {**fields, **failure(ParleyError(Code.EXECUTION, page.error, data))}
    return {**fields, "result": page.text, "model": page.model, "usage": page.usage, **trail.data(page)}


def _list_entry(job: Job) -> Json:
    fields = {"task_id": job.job_id, "status": _status(job), "agent": job.agent, "created_at": job.created_at}
    more = {"kind": job.kind, "summary": job.summary[:100], "parent": job.parent, "error_type": job.error_type}
    return fields | {key: value for key, value in more.items() if value is not None}


TOOLS = [
    Tool(
        get_task_status,
        "Collect a task's result, or the next page of a long one. Without task_id, list this folder's recent tasks.",
        {
            "task_id": _TASK_ID,
            "timeout": {"type": "number", "minimum": 0, "description": "Seconds to wait for it to end. Default 0."},
            "offset": {"type": "integer", "minimum": 0, "description": "The last page's next_offset."},
            "with_remarks": {"type": "boolean", "description": "Include what it said before its last message."},
        },
        read_only=True,
    ),
    Tool(
        steer_task,
        "Send a running agent a remark. It keeps its edits.",
        {"task_id": _TASK_ID, "text": {"type": "string", "minLength": 1}},
        required=("task_id", "text"),
    ),
    Tool(cancel_task, "Stop a running task. Its text so far is kept.", {"task_id": _TASK_ID}, required=("task_id",)),
]
