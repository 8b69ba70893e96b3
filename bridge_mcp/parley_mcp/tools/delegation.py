"""`delegate_task` and `apply_task`."""

import msgspec
from msgspec.structs import replace

from parley import AsyncClient
from parley.connection import OnProgress
from parley_common import delegation_report
from parley_mcp.results.evidence import in_brief
from parley_mcp.results.pages import first_items, first_page
from parley_mcp.results.reviews import of_fix
from parley_mcp.tool import CWD, STRINGS, WAIT, Context, Json, Tool
from parley_mcp.waiting import result_or_task
from parley_protocol.delegation import Candidate, Check, Delegation
from parley_protocol.errors import Code, ParleyError
from parley_protocol.evidence import VERDICTS
from parley_protocol.limits import LIMITS
from parley_protocol.methods import DELEGATION_DIFF

_ROOM = LIMITS.page_bytes // 2  # for the candidates' summaries, outputs and evidence together
_LISTED_FILES = 40


async def delegate_task(context: Context, arguments: Json) -> object:
    wait = arguments.pop("wait", None)
    arguments["cwd"] = context.scope.folder(arguments.get("cwd"))
    if arguments["cwd"] is None:
        raise ParleyError.invalid_params("the host has given Parley no project, so `cwd` is needed.")
    client = context.scope.client()

    async def delegate(on_progress: OnProgress) -> Json:
        return await delegation_result(client, await client.delegate(**arguments, on_progress=on_progress))

    return await result_or_task(context, wait, delegate)


async def apply_task(context: Context, arguments: Json) -> object:
    client = context.scope.client()
    task_id = arguments["task_id"]
    is_undo = arguments.get("undo", False)
    if context.ask_user and context.scope.config().max_access == "read":
        task_id, question = await _question_about(client, task_id, is_undo=is_undo)
        if not await context.ask_user(question):
            command = f"parley jobs {'undo' if is_undo else 'apply'} {task_id}"
            cure = f"Do not change the files in another way. The user can run `{command}`."
            raise ParleyError.failure(Code.FORBIDDEN, "The user did not agree, so nothing was changed.", cure)
        client = context.scope.client("write")
    done = await (client.undo if is_undo else client.apply)(task_id)
    return {"task_id": done.job_id, "root": done.root, "files": first_items(done.files), "warnings": done.warnings}


async def _question_about(client: AsyncClient, task_id: str, *, is_undo: bool) -> tuple[str, str]:
    """Return the id of the job that has the patch, and the question that asks the user's leave for it."""
    job = await client.job(task_id, limit=0)
    if is_undo and job.kind == "delegation":
        result = await client.delegation(task_id)
        task_id = next((each.job_id for each in result.candidates if each.applied and not result.fix), task_id)
    page = await client.call(DELEGATION_DIFF.name, {"job_id": task_id, "limit": 4})
    job = await client.job(page["job_id"], limit=0)
    files = [repr(path[-200:]) for path in job.changed_files[:_LISTED_FILES]]
    if len(job.changed_files) > _LISTED_FILES:
        files.append(f"and {len(job.changed_files) - _LISTED_FILES:,} more")
    question = f"{'Take back' if is_undo else 'Apply'} the patch of {job.job_id}, by {job.agent}, in {job.cwd}?"
    return job.job_id, f"{question} It changes {', '.join(files)}. `parley jobs diff {job.job_id}` prints it."


async def delegation_result(client: AsyncClient, result: Delegation) -> Json:
    """Return a delegation's candidates, shortened to fit, and the first page of the best patch."""
    count = len(result.candidates) or 1
    losers = {each.job_id for each in result.candidates if result.best not in (None, each.job_id)}
    content = {
        "task_id": result.job_id,
        "message": " ".join((result.message, *delegation_report.remarks(result)))[:4000],
        "root": result.root,
        "best": result.best,
        "decided_by": result.decided_by,
        "baseline": result.baseline and _check(result.baseline, 500),
        "candidates": [_candidate(each, count, is_loser=each.job_id in losers) for each in result.candidates],
        "warnings": result.warnings,
    }
    patch = delegation_report.patch_to_take(result)
    if result.fix:
        content["fix"] = of_fix(result.fix)
    if patch and not result.candidates[0].applied:
        content["to_apply"] = f"Call apply_task if it is offered. Else the user runs `parley jobs apply {patch}`."
    if any(each.files and each.job_id != result.best for each in result.candidates):
        content["other_patches"] = "For any candidate's patch, call get_task_status with its task_id."
    if result.status != "completed":
        content |= {"error": result.message, "error_type": "execution", "suggestion": "See each agent's own error."}
    return content | (await patch_page(client, patch, 0) if patch else {})


async def patch_page(client: AsyncClient, job_id: str, offset: int) -> Json:
    """Return the page of a patch that begins at the byte `offset`, and how to get the next."""
    page = await client.call(DELEGATION_DIFF.name, {"job_id": job_id, "offset": offset, "limit": LIMITS.page_bytes})
    patch = first_page(page["patch"])
    if patch == page["patch"] and page["next_offset"] is None:
        return {"patch": patch}
    next_offset = offset + len(patch.encode())
    advice = f"The patch goes on. Call get_task_status with task_id={page['job_id']} and offset={next_offset}."
    return {"patch": patch, "next_offset": next_offset, "patch_message": advice}


def _candidate(candidate: Candidate, count: int, *, is_loser: bool) -> Json:
    """Return a candidate, shortened to its share of a page that `count` candidates must fit in.

    One that has lost to another comes without its check's output.
    """
    content: Json = msgspec.to_builtins(candidate)
    content["task_id"] = content.pop("job_id")
    content["summary"] = first_page(candidate.summary, _ROOM // 3 // count)
    content["check"] = _check(replace(candidate.check, output="") if is_loser else candidate.check, _ROOM // 3 // count)
    content["evidence"] = candidate.evidence and in_brief(candidate.evidence, _ROOM // 3 // count)
    if len(candidate.files) > (listed := max(_LISTED_FILES // count, 3)):
        content["files"] = content["files"][:listed]
        content["files_total"] = len(candidate.files)
    return {key: value for key, value in content.items() if value is not None}


def _check(check: Check, size: int) -> Json:
    """Return a check with only the last `size` bytes of its output, where a test runner puts its verdict."""
    return {**msgspec.to_builtins(check), "output": first_page(check.output[::-1], size)[::-1]}


TOOLS = [
    Tool(
        delegate_task,
        "Hand a coding task to other agents. They edit private copies, and Parley runs `check` on each patch and "
        "returns the best. The checkout is not touched.",
        {
            "task": {"type": "string", "minLength": 1},
            "agents": STRINGS,
            "check": {"type": "string", "description": "Shell command that must pass. Default: the project's, if set."},
            "no_check": {"type": "boolean"},
            "best_of": {"type": "integer", "minimum": 1},
            "retries": {"type": "integer", "minimum": 0},
            "at_least": {"enum": list(VERDICTS[:4]), "description": "Verdict that qualifies, in place of a pass."},
            "first": {"type": "boolean"},
            "judge": {"type": "string", "description": "Agent that ranks those that pass."},
            "review": {**STRINGS, "description": "Agents that review the best, and mend what they prove."},
            "continue_from": {"type": "string", "description": "Candidate to send back; task has the remarks."},
            "wait": WAIT,
            "cwd": CWD,
        },
        required=("task",),
        always_load=True,
    ),
    Tool(
        apply_task,
        "Merge a candidate's patch, or a delegation's best, into the checkout.",
        {"task_id": {"type": "string"}, "undo": {"type": "boolean"}},
        required=("task_id",),
        needs_write_access=True,
    ),
]
