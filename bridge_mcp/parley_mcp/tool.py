"""What all tools share: a declaration, checked arguments, and one shape for results and failures."""

from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from parley.options import in_repository, shared_option_schemas
from parley_common.config import Config
from parley_mcp.arguments import hint_for, normalize, portable_schema
from parley_mcp.consent import AskUser
from parley_mcp.hosts import WaitLimits
from parley_mcp.results.pages import first_items, paged
from parley_mcp.scope import Scope
from parley_protocol import codec
from parley_protocol.errors import Code, ParleyError
from parley_protocol.notifications import Progress

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator

Json = dict[str, Any]

# other-agents-mcp's names for errors, which its users' prompts may look for.
_LEGACY_TYPES = {"cli_not_found": "CLINotFoundError", "timeout": "CLITimeoutError"}

_CORRECT = "Correct the arguments, and call again."
_JOB_ARGUMENTS = ("task_id", "meeting_id", "continue_from", "job")
_TOOLS_OF_PATCHES = ("apply_task", "delegate_task", "verify_changes", "review_changes", "steer_task")
"""These take an agent's name in place of a job's id."""
_NO_PROJECT = (
    "The host has given Parley no project, so the agent works in an empty folder and can read none of your files. "
    "Pass a `cwd` that is in the user's `allowed_roots`."
)

RUN_OPTIONS = shared_option_schemas("tool")
STRINGS = {"type": "array", "items": {"type": "string"}}
FILES = {**STRINGS, "description": "Files, images, folders or globs to send."}
CWD = {"type": "string", "description": "Folder to work in. Default: the project."}
WAIT = {"type": "number", "minimum": 0, "description": "Seconds to wait before returning a task_id instead."}


class Context(NamedTuple):
    """What a tool's handler is given besides its arguments."""

    scope: Scope
    wait_limits: WaitLimits
    on_progress: Callable[[Progress], None]
    ask_user: AskUser | None = None
    """None if the host cannot put a question to the user."""


class Tool:
    """One MCP tool. It has the name of its handler, which gets only arguments that fit the schema."""

    def __init__(
        self,
        handler: Callable[[Context, Json], Awaitable[object]],
        description: str,
        properties: Json,
        *,
        required: tuple[str, ...] = (),
        read_only: bool | Callable[[Config], bool] = False,
        extra: str | None = None,
        needs_write_access: bool = False,
        always_load: bool = False,
    ) -> None:
        self.name = handler.__name__
        self._handler = handler
        self._description = description
        self._schema: Json = {"type": "object", "properties": properties, "additionalProperties": False}
        if required:
            self._schema["required"] = list(required)
        self._read_only = read_only
        self.extra = extra
        """For a tool that is off by default, the entry in `extra_tools` that switches it on."""
        self._needs_write_access = needs_write_access
        self._always_load = always_load

    def missing_setting(self, config: Config, *, can_ask: bool) -> str | None:
        """Return the setting that config.toml needs before this tool is offered, or None if it is offered."""
        if self.extra is not None and self.extra not in config.extra_tools:
            return f"{self.extra!r} in `extra_tools`"
        may_write = config.max_access == "write" or can_ask
        return '`max_access = "write"`' if self._needs_write_access and not may_write else None

    def definition(self, config: Config) -> Json:
        """Return the tool's entry in `tools/list`."""
        return {
            "name": self.name,
            "description": self._description,
            "inputSchema": portable_schema(self._schema),
            "annotations": {"readOnlyHint": self._read_only(config) if callable(self._read_only) else self._read_only},
            # Without this, Claude Code shows its model the tool's name alone.
            **({"_meta": {"anthropic/alwaysLoad": True}} if self._always_load else {}),
        }

    async def call(self, context: Context, arguments: object) -> Json:
        """Check the arguments, run the handler, and return its result or its failure as the result of `tools/call`."""
        try:
            given = self._checked(arguments)
            for name in (name for name in _JOB_ARGUMENTS if name in given):
                if given[name] == "last" or self.name in _TOOLS_OF_PATCHES:
                    given[name] = in_repository(given[name], context.scope.listed_folder)  # and not another project's
            lacks_project = "cwd" in self._schema["properties"] and context.scope.folder(given.get("cwd")) is None
            content = msgspec.to_builtins(await self._handler(context, given))
            if lacks_project:
                content["warnings"] = [*content.get("warnings", ()), _NO_PROJECT]
        except ParleyError as error:
            content = failure(error)
        content = paged(content)
        text = codec.encode(content).decode()
        return {
            "content": [{"type": "text", "text": text}],
            "structuredContent": content,
            "isError": "error" in content,
        }

    def _checked(self, arguments: object) -> Json:
        """Return the normalized arguments, or raise an error that tells the model what to correct."""
        if not isinstance(arguments, dict):
            raise self._invalid("the arguments must be an object.")
        given = normalize(arguments, self._schema["properties"], self._schema.get("required", ()))
        for name in given.keys() - self._schema["properties"].keys():
            raise self._invalid(f"there is no argument {name[:100]!r}.{hint_for(name, self._schema['properties'])}")
        for problem in self._validator.iter_errors(given):
            place = "".join(f"`{step}`: " for step in problem.path)
            raise self._invalid(f"{place}{problem.message[-300:]}.")
        return given

    @cached_property
    def _validator(self) -> "Draft202012Validator":
        from jsonschema import Draft202012Validator  # slow to import, and discovery must be quick

        return Draft202012Validator(self._schema)

    def _invalid(self, problem: str) -> ParleyError:
        cure = f"Call it again. Its arguments are: {', '.join(self._schema['properties']) or 'none'}."
        return ParleyError(Code.INVALID_PARAMS, f"{self.name}: {problem}", {"suggestion": cure})


def failure(error: ParleyError) -> Json:
    """Return an error as a tool's content, with `task_id` for `job_id` and always with a suggestion."""
    changed = error.data.get("changed_files")
    return {
        **{"task_id" if key == "job_id" else key: value for key, value in error.data.items()},
        **({"changed_files": first_items(changed)} if changed else {}),
        "error": error.message,
        "error_type": error.error_type,
        "type": legacy_type(error.error_type),
        "suggestion": error.suggestion or (_CORRECT if error.code == Code.INVALID_PARAMS else "Tell the user."),
    }


def legacy_type(error_type: str) -> str:
    """Return other-agents-mcp's name for a type of error."""
    return _LEGACY_TYPES.get(error_type, "CLIExecutionError")
