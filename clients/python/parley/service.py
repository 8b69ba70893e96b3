"""The `@mcp_service` decorator, for a project that has none. It needs nothing else, so this file may be copied."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])


@overload
def mcp_service(function: F, /) -> F: ...
@overload
def mcp_service(**options: Any) -> Callable[[F], F]: ...
def mcp_service(function: Any = None, /, **options: Any) -> Any:
    """Marks a function for the registry, which reads `tool_name`, `server_name`, `service_name` and `description`."""

    def mark(marked: F) -> F:
        getattr(marked, "__func__", marked).__dict__["__mcp_service__"] = options
        return marked

    return mark if function is None else mark(function)
