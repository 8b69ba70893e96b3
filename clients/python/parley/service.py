"""The `@mcp_service` decorator, for a project that has none. It needs nothing else, so this file may be copied."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def mcp_service(**options: Any) -> Callable[[F], F]:
    """Marks a function or a method for the registry, which reads `tool_name`, `server_name` and `service_name`."""

    def mark(function: F) -> F:
        getattr(function, "__func__", function).__dict__["__mcp_service__"] = options
        return function

    return mark
