"""The registry's tools. They read code, and never import it."""

from typing import Any

from parley.options import registry_params
from parley_mcp.results.pages import first_page
from parley_mcp.tool import STRINGS, Context, Json, Tool
from parley_protocol import codec, methods

_PATH = {"type": "string"}
_TEXTS = {"type": "object", "additionalProperties": {"type": "string"}}
_INPUTS = {
    "server_name": {"type": "string"},
    "tools": {**_PATH, "description": "Python, JSON or YAML. Default: each @mcp_service function."},
    "scan_dir": _PATH,
    "types": STRINGS,
    "internal_args": _PATH,
    "profile": {"type": "string", "description": "Of editor_config.json, in place of the paths."},
    "editor_config": _PATH,
    "default_class": {"type": "string"},
    "factories": {**_TEXTS, "description": "By class, the module:function that makes it."},
}
_MOST_DIAGNOSTICS = 40


async def registry_context(context: Context, arguments: Json) -> object:
    offset = int(arguments.pop("offset", 0))
    collected = await _call(context, methods.REGISTRY_CONTEXT.name, arguments)
    text = codec.encode(collected["context"]).decode()
    page = first_page(text[offset:])
    if page == text:
        return collected
    more = {"next_offset": offset + len(page)} if offset + len(page) < len(text) else {}
    return {"context_json": page, **more, "diagnostics": [] if offset else collected["diagnostics"]}


async def registry_check(context: Context, arguments: Json) -> object:
    return await _call(context, methods.REGISTRY_CHECK.name, arguments)


async def registry_generate(context: Context, arguments: Json) -> object:
    rendered = await _call(context, methods.REGISTRY_RENDER.name, arguments)
    del rendered["text"]
    refusal = {"error": "Nothing was generated.", "error_type": "execution", "suggestion": "See the diagnostics."}
    return rendered | (refusal if rendered["state"] == "refused" else {})


async def _call(context: Context, method: str, arguments: Json) -> Any:
    """Call a registry method with paths taken from the project, and return its result with the first diagnostics."""
    result = await context.scope.client().call(method, registry_params(arguments, context.scope.folder(".") or "/"))
    return result | {
        "diagnostics": result["diagnostics"][:_MOST_DIAGNOSTICS],
        "diagnostics_total": len(result["diagnostics"]),
    }


TOOLS = [
    Tool(
        registry_context,
        "Read Python services, tool definitions and models into the context that an MCP server is generated from.",
        {**_INPUTS, "offset": {"type": "integer", "minimum": 0, "description": "The last page's next_offset."}},
        read_only=True,
        extra="registry",
    ),
    Tool(
        registry_check,
        "Report where tool definitions and the code have drifted apart.",
        _INPUTS,
        read_only=True,
        extra="registry",
    ),
    Tool(
        registry_generate,
        "Write an MCP server from tool definitions and Python services.",
        {
            **_INPUTS,
            "output": _PATH,
            "template": _PATH,
            "variables": _TEXTS,
            "check": {"type": "boolean", "description": "Only compare."},
        },
        required=("output",),
        extra="registry",
    ),
]
