"""With no tool file, makes a tool of each `@mcp_service` function, from its signature and its docstring."""

from collections import defaultdict

from msgspec import UNSET

from parley_daemon.features.registry.binding import Binder, Unbound
from parley_daemon.features.registry.collector import BaseCollector
from parley_daemon.features.registry.docstrings import read_docstring
from parley_daemon.features.registry.drift import misfits
from parley_daemon.features.registry.inputs import CollectorContext
from parley_daemon.features.registry.records import Address, Function, Parameter, Schema, ToolDefinition
from parley_daemon.features.registry.subschemas import with_property

_CURE = "Give each a `tool_name` of its own, or choose a class with --default-class."


class DerivedToolsCollector(BaseCollector[ToolDefinition]):
    """Gives the tools in the order of the source. It leaves out what is marked for another server."""

    name = "tools"

    def collect(self, ctx: CollectorContext) -> dict[str, ToolDefinition]:
        marked = defaultdict[str, list[Function]](list)
        for function in sorted(self.run.functions.values(), key=lambda each: (each.place.file, each.place.line)):
            if function.marker and function.is_marked_for(self.run.server_name):
                marked[function.marker.tool_name or function.name].append(function)
        if not marked:
            message = f"no function here has @mcp_service for the server {self.run.server_name!r}"
            self.report(ctx.place, f"{message}. Mark some, or name a tool file with --tools")
        binder = Binder(ctx, self.run)
        tools = {}
        for name, candidates in marked.items():
            try:
                if not ctx.default_class:
                    _refuse_namesakes(name, candidates)
                tools[name] = self._tool(name, binder.choose(name, candidates, _CURE))
            except Unbound as error:
                self.report(candidates[-1].place, str(error))
        return tools

    def _tool(self, name: str, function: Function) -> ToolDefinition:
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


def _refuse_namesakes(name: str, candidates: list[Function]) -> None:
    if len({(each.origin, each.name) for each in candidates}) > 1:
        functions = ", ".join(f"{each.module}:{each.title}" for each in candidates[:5] if not each.is_inherited)
        raise Unbound(f"duplicate tool name {name!r}, for {functions}. {_CURE}")


def _property(parameter: Parameter, description: str | None) -> Schema:
    schema = dict(parameter.published)
    if description:
        schema.setdefault("description", description)
    if parameter.default is not UNSET and not misfits(parameter.default, schema, lenient=False):
        schema["default"] = parameter.default
    return schema
