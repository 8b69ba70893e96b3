"""Which function a tool calls. It is found in the code, or reported as missing: never guessed."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from parley_daemon.features.registry.collector import Metadata, Run
from parley_daemon.features.registry.inputs import CollectorContext
from parley_daemon.features.registry.sources import Unreadable
from parley_protocol.errors import did_you_mean

Warn = Callable[[str], None]


class Unbound(Exception):
    """A tool for which no single function was found. The message says why."""


def named_method(tool: dict[str, Any]) -> str | None:
    service = tool.get("mcp_service")
    name = (tool.get("handler") or {}).get("method") or (service.get("name") if isinstance(service, dict) else service)
    return name or None


def wanted_names(tools: Metadata) -> set[str]:
    return {named_method(tool["definition"]) or name for name, tool in tools.items()}


class Binder:
    """Finds the function of each tool."""

    def __init__(self, ctx: CollectorContext, run: Run) -> None:
        self._server = ctx.server_name
        self._chosen_class = ctx.default_class
        self._run = run
        self._by_name: dict[str, list[Metadata]] = defaultdict(list)
        self._by_tool: dict[str, list[Metadata]] = defaultdict(list)
        functions = list(run.found["services"].values())
        for function in functions:
            decorator = function["decorator"] or {}
            for name in {function["method"], str(decorator.get("service_name") or function["method"])}:
                self._by_name[name].append(function)
            if decorator.get("tool_name") and self._is_ours(function):
                self._by_tool[str(decorator["tool_name"])].append(function)
        # A class that adds tools to its base's stands in for it, so that all of them act on one instance.
        serving = [each for each in functions if self._is_ours(each) and not each["inherited"]]
        self._serving = set(map(_owner, serving)).difference(*(each.get("lineage", [])[1:] for each in serving))
        classes = {each["class"] for each in serving if _owner(each) in self._serving}
        self._default_class = ctx.default_class or (classes.pop() if len(classes) == 1 else None)

    def bind(self, name: str, tool: dict[str, Any], warn: Warn) -> Metadata:
        handler = tool.get("handler") or {}
        candidates = self._candidates(name, named_method(tool), handler)
        chosen = self._choose(name, candidates)
        if handler.get("class") or handler.get("module"):
            return chosen
        if not named_method(tool) and len({_origin(each) for each in candidates}) > 1:
            warn(f"several functions have this `tool_name`, and it calls the one in {_owner(chosen)}")
        if chosen["decorator"] and not self._is_ours(chosen):
            warn(f"its method is marked for the server {chosen['decorator']['server_name']!r}")
        if not chosen["decorator"]:
            self._doubt_unmarked(chosen, warn)
        return chosen

    def _candidates(self, name: str, method: str | None, handler: dict[str, str]) -> list[Metadata]:
        if method:
            found = self._by_name.get(method, [])
        else:
            owner = handler.get("class") or self._default_class
            namesakes = [each for each in self._by_name.get(name, []) if owner and each["class"] == owner]
            found = self._by_tool.get(name) or self._by_tool.get(name.strip()) or namesakes
        if candidates := self._at(handler, found):
            return candidates
        if not method:
            raise Unbound(
                "missing method: it has no `handler` or `mcp_service`, and no @mcp_service has its `tool_name`."
            )
        where = f" of {handler['class']}" if handler.get("class") else ""
        hint = "" if found else did_you_mean(method, self._by_name)
        raise Unbound(f"missing method: there is no method or function {method!r}{where}.{hint}")

    def _at(self, handler: dict[str, str], functions: list[Metadata]) -> list[Metadata]:
        """Those where the handler says, be that by an alias or through a module that only imports them."""
        place = {key: handler[key] for key in ("class", "module") if handler.get(key)}
        if direct := [each for each in functions if all(each[key] == name for key, name in place.items())]:
            return direct
        index = self._run.index
        modules = list(filter(None, [index.find(place["module"])]) if "module" in place else index.modules.values())
        names = {place.get("class") or each["class"] or each["method"] for each in functions}
        meant = {found.key for name in names for found in index.called(name, modules)}
        return [each for each in functions if _owner(each) in meant]

    def _choose(self, name: str, candidates: list[Metadata]) -> Metadata:
        preferences: list[Callable[[Metadata], object]] = [
            self._is_ours,
            lambda each: (each["decorator"] or {}).get("tool_name") == name,
            lambda each: not each.get("is_abstract"),
            lambda each: self._default_class and each["class"] == self._default_class,
        ]
        for preferred in preferences:
            candidates = list(filter(preferred, candidates)) or candidates
        serving = [each for each in candidates if _owner(each) in self._serving]
        for narrowed in (candidates, serving, [each for each in candidates if not each["inherited"]]):
            if len(narrowed) == 1:
                return narrowed[0]
        places = ", ".join(map(_owner, candidates[:5]))
        raise Unbound(f"duplicate name: {candidates[0]['method']!r} is in {places}. Choose one with `handler`.")

    def _doubt_unmarked(self, function: Metadata, warn: Warn) -> None:
        """A name alone is weak evidence: any class may have a `clear`."""
        method = function["method"]
        for broken in self._run.index.unreadable:
            with contextlib.suppress(Unreadable):
                if re.search(rf"\bdef +{re.escape(method)}\b", self._run.sources[broken.path].text()):
                    raise Unbound(f"missing method: {broken.path} has a {method!r} too, and cannot be read.")
        if function["class"] and self._default_class not in (None, function["class"]):
            if self._chosen_class:
                cure = f"For that of {function['class']}, name it in `handler`."
                raise Unbound(f"missing method: {self._chosen_class} has no {method!r}. {cure}")
            warn(f"{self._default_class} has no {method!r}, so it calls that of {function['class']}")

    def _is_ours(self, function: Metadata) -> bool:
        return bool(function["decorator"]) and function["decorator"].get("server_name") in (None, "", self._server)


def _owner(function: Metadata) -> str:
    return f"{function['module']}:{function['class'] or function['method']}"


def _origin(function: Metadata) -> str:
    """The same for a method, and for what inherits or overrides it."""
    return str(function.get("lineage", [_owner(function)])[-1])
