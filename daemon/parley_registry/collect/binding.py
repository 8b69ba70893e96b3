"""Which function a tool calls. It is found in the code, or reported as missing: never guessed."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable

from parley_protocol.errors import did_you_mean
from parley_registry.collect.collector import CollectionState
from parley_registry.inputs import CollectorContext
from parley_registry.records import Address, Function, Marker, ToolDefinition
from parley_registry.source.sources import Unreadable

Warn = Callable[[str], None]


class Unbound(Exception):
    """A tool for which no single function was found. The message says why."""


def wanted_names(tools: dict[str, ToolDefinition]) -> set[str]:
    """Return the names of the functions that the tools may call."""
    return {tool.address.method or name for name, tool in tools.items()}


class Binder:
    """Finds the function of each tool."""

    def __init__(self, ctx: CollectorContext, state: CollectionState) -> None:
        self._chosen_class = ctx.default_class
        self._scanned = f"The scanned folder is {ctx.scan_dir}."
        self._state = state
        self._by_name: dict[str, list[Function]] = defaultdict(list)
        self._by_tool: dict[str, list[Function]] = defaultdict(list)
        for function in state.functions.values():
            marker = function.marker or Marker()
            for name in {function.name, marker.service_name or function.name}:
                self._by_name[name].append(function)
            if marker.tool_name and self._is_for_this_server(function):
                self._by_tool[marker.tool_name].append(function)
        # A subclass that adds tools serves its base's tools too, so that all of them act on one instance.
        serving = [
            each for each in state.functions.values() if self._is_for_this_server(each) and not each.is_inherited
        ]
        self._serving = {each.owner for each in serving}.difference(*(each.lineage[1:] for each in serving))
        classes = {each.class_name for each in serving if each.owner in self._serving}
        self._default_class = ctx.default_class or (classes.pop() if len(classes) == 1 else None)

    def bind(self, tool: ToolDefinition, warn: Warn) -> Function:
        """Return the function that a tool calls, or raise `Unbound`."""
        address = tool.address
        candidates = self._candidates(tool.name, address)
        chosen = self.choose(tool.name, candidates, "Choose one with `handler`.")
        if address.class_name or address.module:
            return chosen
        if not address.method and len({each.origin for each in candidates}) > 1:
            warn(f"several functions have this `tool_name`, and it calls the one in {chosen.owner}")
        if chosen.marker is None:
            self._check_unmarked(chosen, warn)
        elif not self._is_for_this_server(chosen):
            warn(f"its method is marked for the server {chosen.marker.server_name!r}")
        return chosen

    def choose(self, name: str, candidates: list[Function], cure: str) -> Function:
        """Return the one best candidate for the tool `name`.

        If several are left, raise `Unbound` with the advice `cure`.
        """
        preferences: list[Callable[[Function], object]] = [
            self._is_for_this_server,
            lambda each: each.marker and each.marker.tool_name == name,
            lambda each: not each.is_abstract,
            lambda each: self._default_class and each.class_name == self._default_class,
        ]
        for preferred in preferences:
            candidates = list(filter(preferred, candidates)) or candidates
        serving = [each for each in candidates if each.owner in self._serving]
        for narrowed in (candidates, serving, [each for each in candidates if not each.is_inherited]):
            if len(narrowed) == 1:
                return narrowed[0]
        places = ", ".join(each.owner for each in candidates[:5])
        raise Unbound(f"duplicate name: {candidates[0].name!r} is in {places}. {cure}")

    def _candidates(self, name: str, address: Address) -> list[Function]:
        """Return the functions that a tool's name and address may mean. Raise `Unbound` if there are none."""
        method = address.method
        if method:
            found = self._by_name.get(method, [])
        else:
            owner = address.class_name or self._default_class
            same_name = [each for each in self._by_name.get(name, []) if owner and each.class_name == owner]
            found = self._by_tool.get(name) or self._by_tool.get(name.strip()) or same_name
        if candidates := self._at_address(address, found):
            return candidates
        if not method:
            cause = "it has no `handler` or `mcp_service`, and no @mcp_service has its `tool_name`"
            raise Unbound(f"missing method: {cause}. {self._scanned}")
        where = f" of {address.class_name}" if address.class_name else ""
        hint = "" if found else did_you_mean(method, self._by_name)
        raise Unbound(f"missing method: there is no method or function {method!r}{where}.{hint} {self._scanned}")

    def _at_address(self, address: Address, functions: list[Function]) -> list[Function]:
        """Return those of `functions` that are in the class and the module which the address names.

        It may name them by an alias, or through a module that only imports them.
        """
        direct = [
            each
            for each in functions
            if address.class_name in (None, each.class_name) and address.module in (None, each.module)
        ]
        if direct:
            return direct
        index = self._state.index
        modules = list(filter(None, [index.find(address.module)]) if address.module else index.modules.values())
        names = {address.class_name or each.class_name or each.name for each in functions}
        meant = {found.key for name in names for found in index.definitions_named(name, modules)}
        return [each for each in functions if each.owner in meant]

    def _check_unmarked(self, function: Function, warn: Warn) -> None:
        """Warn or raise if a function with no `@mcp_service` may be the wrong one.

        Its name alone is weak evidence: any class may have a `clear`.
        """
        method = function.name
        for broken in self._state.index.unreadable:
            with contextlib.suppress(Unreadable):
                if re.search(rf"\bdef +{re.escape(method)}\b", self._state.sources[broken.path].text()):
                    raise Unbound(f"missing method: {broken.path} has a {method!r} too, and cannot be read.")
        if function.class_name and self._default_class not in (None, function.class_name):
            if self._chosen_class:
                cure = f"For that of {function.class_name}, name it in `handler`."
                raise Unbound(f"missing method: {self._chosen_class} has no {method!r}. {cure}")
            warn(f"{self._default_class} has no {method!r}, so it calls that of {function.class_name}")

    def _is_for_this_server(self, function: Function) -> bool:
        return function.is_marked_for(self._state.server_name)
