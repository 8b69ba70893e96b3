"""Which function a tool calls. It is found in the code, or reported as missing: never guessed."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from parley_daemon.registry.collector import Metadata
from parley_daemon.registry.inputs import CollectorContext
from parley_protocol.errors import did_you_mean


class Unbound(Exception):
    pass


def named_method(tool: dict[str, Any]) -> str | None:
    service = tool.get("mcp_service")
    name = (tool.get("handler") or {}).get("method") or (service.get("name") if isinstance(service, dict) else service)
    return name or None


def wanted_names(tools: Metadata) -> set[str]:
    return {named_method(tool["definition"]) or name for name, tool in tools.items()}


class Binder:
    def __init__(self, ctx: CollectorContext, functions: Metadata) -> None:
        self._server = ctx.server_name
        self._by_name: dict[str, list[Metadata]] = defaultdict(list)
        self._by_tool: dict[str, list[Metadata]] = defaultdict(list)
        for function in functions.values():
            decorator = function["decorator"] or {}
            for name in {function["method"], str(decorator.get("service_name") or function["method"])}:
                self._by_name[name].append(function)
            if decorator.get("tool_name") and self._serves_us(function):
                self._by_tool[str(decorator["tool_name"])].append(function)
        classes = {
            f["class"] for f in functions.values() if f["decorator"] and self._serves_us(f) and not f["inherited"]
        }
        self._default_class = ctx.default_class or (classes.pop() if len(classes) == 1 else None)

    def bind(self, name: str, tool: dict[str, Any]) -> Metadata:
        handler, method = tool.get("handler") or {}, named_method(tool)
        by_tool = self._by_tool.get(name) or self._by_tool.get(name.strip())
        if method:
            candidates = self._by_name.get(method, [])
        else:
            owner = handler.get("class") or self._default_class
            candidates = by_tool or [each for each in self._by_name.get(name, []) if owner and each["class"] == owner]
        for key in ("class", "module"):
            candidates = [each for each in candidates if not handler.get(key) or each[key] == handler[key]]
        if not candidates and method:
            where = f" of {handler['class']}" if handler.get("class") else ""
            hint = "" if method in self._by_name else did_you_mean(method, self._by_name)
            raise Unbound(f"missing method: there is no method or function {method!r}{where}.{hint}")
        if not candidates:
            raise Unbound(
                "missing method: it has no `handler` or `mcp_service`, and no @mcp_service has its `tool_name`."
            )

        preferences: list[Callable[[Metadata], object]] = [
            lambda each: each["decorator"] and self._serves_us(each),
            lambda each: (each["decorator"] or {}).get("tool_name") == name,
            lambda each: self._default_class and each["class"] == self._default_class,
            lambda each: not each["inherited"],
        ]
        for preferred in preferences:
            candidates = list(filter(preferred, candidates)) or candidates
        if len(candidates) > 1:
            places = ", ".join(f"{each['module']}:{each['class'] or each['method']}" for each in candidates[:5])
            raise Unbound(f"duplicate name: {candidates[0]['method']!r} is in {places}. Choose one with `handler`.")
        return candidates[0]

    def _serves_us(self, function: Metadata) -> bool:
        return (function["decorator"] or {}).get("server_name") in (None, "", self._server)
