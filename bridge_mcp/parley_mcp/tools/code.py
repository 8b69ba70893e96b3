"""`execute_code`."""

import msgspec

from parley_mcp.results.pages import first_page
from parley_mcp.tool import Context, Json, Tool
from parley_protocol.limits import LIMITS


async def execute_code(context: Context, arguments: Json) -> object:
    timeout = context.wait_limits.allow(arguments.pop("timeout", None))
    done = await context.scope.code_client.execute_code(**arguments, timeout=timeout, cwd=context.scope.folder(None))
    content: Json = msgspec.to_builtins(done)
    for key in ("stdout", "stderr", "value"):
        if content[key]:
            step = -1 if key == "stderr" else 1  # a traceback comes last
            page = first_page(content[key][::step], LIMITS.page_bytes // 2)[::step]
            content[key], content["truncated"] = page, content["truncated"] or len(page) < len(content[key])
    return content


TOOLS = [
    Tool(
        execute_code,
        "Run Python in a process that keeps its variables between calls. It is not a sandbox.",
        {
            "code": {"type": "string"},
            "language": {"type": "string", "default": "python"},
            "timeout": {"type": "number", "exclusiveMinimum": 0, "description": "Seconds."},
        },
        required=("code",),
        extra="execute_code",
    )
]
