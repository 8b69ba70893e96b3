"""Collects `MCP_TOOLS` from a Python or a JSON file."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

from parley_daemon.features.registry.collector import BaseCollector, Metadata
from parley_daemon.features.registry.documents import json_of, lines_of
from parley_daemon.features.registry.index import Module
from parley_daemon.features.registry.inputs import CollectorContext
from parley_daemon.features.registry.literals import Evaluator, NotLiteral
from parley_daemon.features.registry.mutations import mutations
from parley_daemon.features.registry.sources import Source, Unreadable
from parley_protocol.errors import closest

_NAME = "MCP_TOOLS"


class ToolDefinitionsCollector(BaseCollector):
    """Reads the tool definitions.

    Gives `{name: {definition, file, line}}`, in the file's order.
    """

    name = "tools"

    def collect(self, ctx: CollectorContext) -> Metadata:
        source = self.run.sources[str(ctx.tools_path)]
        for path in ctx.passed_over:
            self.report({"file": str(path), "line": 1}, f"there is no such file, so {source.path} is read", "warning")
        if source.path.endswith(".py"):
            return self.by_name(source, self._from_python(source, quiet=ctx.collect_mode == "hybrid"))
        document = json_of(source)
        return self.by_name(source, located(source, document.get(_NAME) if isinstance(document, dict) else document))

    def by_name(self, source: Source, definitions: Iterable[tuple[Any, int]]) -> Metadata:
        tools: Metadata = {}
        for definition, line in definitions:
            entry = {"definition": definition, "file": source.path, "line": line}
            name = definition.get("name") if isinstance(definition, dict) else None
            if not isinstance(name, str) or not name.strip():
                self.report(entry, "a tool must be an object with a `name`")
            elif name in tools:
                self.report(entry, f"duplicate tool name {name!r}; the first is on line {tools[name]['line']}")
            else:
                tools[name] = entry
        return tools

    def validate(self, metadata: Metadata) -> bool:
        faults = {name: fault for name, entry in metadata.items() if (fault := _fault(entry["definition"]))}
        for name, fault in faults.items():
            self.report(metadata.pop(name), f"tool {name!r}: {fault}")
        for name in [name for name in metadata if name != name.strip()]:
            self.report(metadata[name], f"the name {name!r} starts or ends with white space", "warning")
        return not faults

    def _from_python(self, source: Source, *, quiet: bool) -> Iterator[tuple[Any, int]]:
        """A tool that cannot be read costs only itself. `quiet` leaves such a tool to the import that follows."""

        def on_json_word(line: int) -> None:
            message = "`true`, `false` or `null` is read as in JSON; Python itself would stop here"
            self.report({"file": source.path, "line": line}, message, "warning")

        module = Module("", source.path, source.tree)
        evaluator = Evaluator(self.run.index, on_json_word)
        value = module.names.get(_NAME)
        if not isinstance(value, ast.expr):
            if quiet:
                return
            raise Unreadable(source.path, 1, f"it assigns no {_NAME}; if that is imported, use the `runtime` mode")
        changes = list(mutations(module, _NAME))
        for name, line in () if quiet else changes:
            self.report({"file": source.path, "line": line}, f"{name} is changed here; use the `runtime` mode")
        if (_NAME, value.lineno) in changes:  # it is made of an earlier self
            return
        for item in value.elts if isinstance(value, ast.List) else [value]:
            try:
                found = evaluator.value(module, item.value if isinstance(item, ast.Starred) else item)
            except NotLiteral as error:
                if not quiet:
                    self.report({"file": error.path, "line": error.line}, str(error))
                continue
            yield from (
                located(source, found) if item is value or isinstance(item, ast.Starred) else [(found, item.lineno)]
            )


def located(source: Source, definitions: Any) -> Iterator[tuple[Any, int]]:
    """Each with the line that its name is on."""
    if not isinstance(definitions, list):
        raise Unreadable(source.path, 1, f"expected a list of tools, as {_NAME} or as the whole file")
    names = [each.get("name") if isinstance(each, dict) else None for each in definitions]
    return zip(definitions, lines_of(source, names, after="name"), strict=True)


def _fault(tool: dict[str, Any]) -> str | None:
    schema = tool.get("inputSchema", {})
    service = tool.get("mcp_service")
    handler = tool.get("handler") or {}
    meant_as_input = (key for key in tool if closest(key, ["inputschema", "outputschema"]) == "inputschema")
    if "inputSchema" not in tool and (misspelt := next(meant_as_input, None)):
        return f"it has `{misspelt}`, where `inputSchema` belongs"
    properties = schema.get("properties", {}) if isinstance(schema, dict) else None
    if not isinstance(properties, dict) or not all(isinstance(each, dict) for each in properties.values()):
        return "`inputSchema`, its `properties` and each of those must be objects"
    if not isinstance(schema.get("required", []), list):
        return "`required` must be a list"
    if not all(
        isinstance(each.get(key) or "", str) for each in properties.values() for key in ("baseModel", "targetParam")
    ):
        return "`baseModel` and `targetParam` must be names"
    if not isinstance((service.get("name") if isinstance(service, dict) else service) or "", str):
        return "`mcp_service` must be a name, or an object with a `name`"
    if not isinstance(handler, dict) or not all(isinstance(each or "", str) for each in handler.values()):
        return "`handler` must be an object of names"
    return None
