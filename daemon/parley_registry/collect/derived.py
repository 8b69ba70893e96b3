"""With no tool file, makes a tool of each `@mcp_service` function, from its signature and its docstring."""

import ast
import re
import warnings
from collections import Counter, defaultdict

from msgspec import UNSET

from parley_registry.collect.binding import Binder, Unbound
from parley_registry.collect.collector import BaseCollector
from parley_registry.inputs import CollectorContext
from parley_registry.records import Address, Function, Marker, Parameter, Place, Schema, ToolDefinition
from parley_registry.schema.drift import validation_errors
from parley_registry.schema.subschemas import with_property
from parley_registry.source.classes import decorators_of
from parley_registry.source.docstrings import read_docstring
from parley_registry.source.index import Definition, FunctionNode

_MARK = re.compile(r"@(\w+\.)*mcp_service\b")
_CURE = "Give each a `tool_name` of its own, or choose a class with --default-class."


class DerivedToolsCollector(BaseCollector[ToolDefinition]):
    """Gives the tools in the order of the source. It leaves out what is marked for another server."""

    name = "tools"

    def collect(self, ctx: CollectorContext) -> dict[str, ToolDefinition]:
        marked = defaultdict[str, list[Function]](list)
        for function in sorted(self.state.functions.values(), key=lambda each: (each.place.file, each.place.line)):
            if function.marker and function.is_marked_for(self.state.server_name):
                marked[function.marker.tool_name or function.name].append(function)
        if not marked:
            message = f"no function here has @mcp_service for the server {self.state.server_name!r}"
            self.report(ctx.place, f"{message}. Mark some, or name a tool file with --tools")
        self._report_nested()
        binder = Binder(ctx, self.state)
        tools = {}
        for name, candidates in marked.items():
            try:
                if not ctx.default_class:
                    _refuse_duplicate_names(name, candidates)
                tools[name] = self._tool(name, binder.choose(name, candidates, _CURE))
            except Unbound as error:
                self.report(candidates[-1].place, str(error))
        return tools

    def _tool(self, name: str, function: Function) -> ToolDefinition:
        self._report_gaps(function)
        docstring = read_docstring(function.docstring)
        schema: Schema = {"type": "object", "properties": {}}
        for key, parameter in function.parameters.items():
            if parameter.is_json:  # any other that has no default is reported as not supplied
                schema = with_property(schema, key, _property(parameter, docstring.parameters.get(key)))
        if required := [key for key in schema["properties"] if not function.parameters[key].has_default]:
            schema["required"] = required
        return ToolDefinition(
            place=function.place,
            name=name,
            description=(function.marker and function.marker.description) or docstring.description,
            input_schema=schema,
            address=Address(method=function.name, class_name=function.class_name, module=function.module),
            is_derived=True,
        )

    def _report_gaps(self, function: Function) -> None:
        """Report what the tool will lack, or what the source does not show of its function."""
        marker = function.marker or Marker()
        for key in (each for each in marker.unread if getattr(marker, each) is None):
            message = f"the `{key}` of {function.title} cannot be read without running the code; use the `runtime` mode"
            self.report(function.place, message, "error" if key in ("tool_name", "server_name") else "warning")
        for name in function.variadic:
            self.report(function.place, f"{name} of {function.title} is not published. Name each parameter", "warning")
        if function.condition:
            self.report(function.place, f"{function.title} exists only if `{function.condition}`", "warning")

    def _report_nested(self) -> None:
        """Warn of each `@mcp_service` function that is nested where a server cannot reach it.

        The index has no bodies of functions, so a file with more such decorators than the index shows is parsed again
        in full.
        """
        seen = Counter(place.file for place in {each.place for each in self.state.functions.values() if each.marker})
        for module in self.state.index.modules.values():
            text = self.state.sources[module.path].text()
            if len(_MARK.findall(text)) <= seen[module.path]:
                continue
            with warnings.catch_warnings(action="ignore"):
                nodes = list(ast.walk(ast.parse(text)))
            tops = [(each, *Definition(module, each).body) for each in module.statements]
            reachable = {node.lineno for top in tops for node in top}
            for node in nodes:
                is_nested = isinstance(node, FunctionNode) and node.lineno not in reachable
                if is_nested and "mcp_service" in decorators_of(self.state.index, module, node):
                    message = "a server cannot reach a function inside a function or an inner class, so this is no tool"
                    self.report(Place(module.path, getattr(node, "lineno", 1)), message, "warning")


def _refuse_duplicate_names(name: str, candidates: list[Function]) -> None:
    """Raise if unrelated functions have the same tool name. A method and its overrides count as one."""
    if len({(each.origin, each.name) for each in candidates}) > 1:
        functions = ", ".join(f"{each.module}:{each.title}" for each in candidates[:5] if not each.is_inherited)
        raise Unbound(f"duplicate tool name {name!r}, for {functions}. {_CURE}")


def _property(parameter: Parameter, description: str | None) -> Schema:
    """Return the schema that is published for a parameter."""
    schema = dict(parameter.published)
    if description:
        schema.setdefault("description", description)
    if parameter.default is not UNSET and not validation_errors(parameter.default, schema, lenient=False):
        schema["default"] = parameter.default
    return schema
