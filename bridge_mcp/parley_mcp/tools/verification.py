"""`verify_changes`."""

from parley.connection import OnProgress
from parley_common import evidence_report
from parley_mcp.results.evidence import shortened
from parley_mcp.results.pages import first_page
from parley_mcp.tool import CWD, WAIT, Context, Json, Tool
from parley_mcp.waiting import result_or_task
from parley_protocol.errors import ParleyError
from parley_protocol.limits import LIMITS
from parley_protocol.verification import Verification

_OUTPUT_BYTES = 3000
_ROOM = LIMITS.page_bytes * 2 // 3  # for the lists of tests


async def verify_changes(context: Context, arguments: Json) -> object:
    wait = arguments.pop("wait", None)
    arguments["cwd"] = context.scope.folder(arguments.get("cwd"))
    if arguments["cwd"] is None:
        raise ParleyError.invalid_params("the host has given Parley no project, so `cwd` is needed.")
    client = context.scope.client()

    async def verify(on_progress: OnProgress) -> Json:
        return verification_result(await client.verify(**arguments, on_progress=on_progress))

    return await result_or_task(context, wait, verify)


def verification_result(result: Verification) -> Json:
    """Return a verification, shortened to fit a page. It has the check's output only where no test says as much."""
    content: Json = {"task_id": result.job_id, "message": result.message, "check_command": result.check_command}
    if result.evidence:
        content["evidence"] = shortened(result.evidence, _ROOM)
    if output := evidence_report.telling_output(result):
        content["output"] = first_page(output[::-1], _OUTPUT_BYTES)[::-1]
    return content | {"warnings": result.warnings}


TOOLS = [
    Tool(
        verify_changes,
        "Before you say that a change works: run the tests with and without it, and get a verdict with the tests "
        "behind it. Asks no model. Default: all uncommitted changes.",
        {
            "check": {"type": "string", "description": "Shell command that runs the tests. Default: the project's."},
            "staged": {"type": "boolean"},
            "commit": {"type": "string"},
            "range": {"type": "string", "description": "A..B"},
            "base": {"type": "string", "description": "All since this ref, committed or not."},
            "patch": {"type": "string", "description": "A diff's text."},
            "job": {"type": "string", "description": "task_id of a candidate or delegation."},
            "wait": WAIT,
            "cwd": CWD,
        },
        always_load=True,
    )
]
