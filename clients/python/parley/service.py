"""The `@mcp_service` decorator, for a project that has none. It needs nothing else, so this file may be copied."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])


@overload
def mcp_service(tool_name: F) -> F: ...
@overload
def mcp_service(tool_name: str | None = None, **options: Any) -> Callable[[F], F]: ...
def mcp_service(tool_name: Any = None, **options: Any) -> Any:
    """Mark a function as a tool for the registry, which also reads `server_name`, `service_name` and `description`."""
    if isinstance(tool_name, str):
        options["tool_name"] = tool_name

    def mark(function: F) -> F:
        getattr(function, "__func__", function).__dict__["__mcp_service__"] = options
        return function

    is_bare = not isinstance(tool_name, (str, type(None)))  # `@mcp_service`, with no brackets
    return mark(tool_name) if is_bare else mark
