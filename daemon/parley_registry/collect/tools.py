"""Collects the tools of a Python, a JSON or a YAML file."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

from parley_registry.collect.collector import BaseCollector
from parley_registry.collect.definitions import DefinitionReader, Malformed
from parley_registry.inputs import CollectorContext
from parley_registry.records import Place, ToolDefinition
from parley_registry.source.documents import find_lines, parse_json
from parley_registry.source.index import Module
from parley_registry.source.literals import Evaluator, NotLiteral
from parley_registry.source.mutations import mutations
from parley_registry.source.sources import Source, Unreadable
from parley_registry.source.yaml_documents import YamlDocument

_NAME = "MCP_TOOLS"


class ToolDefinitionsCollector(BaseCollector[ToolDefinition]):
    """Reads the tool definitions, by name and in the file's order."""

    name = "tools"

    def collect(self, ctx: CollectorContext) -> dict[str, ToolDefinition]:
        if ctx.tools_path is None:
            return {}
        source = self.state.sources[str(ctx.tools_path)]
        for path in ctx.missing_tool_files:
            self.report(Place(str(path)), f"there is no such file, so {source.path} is read", "warning")
        if source.path.endswith(".py"):
            if self.state.prefers_imported:
                return {}
            return self._by_name(source, self._from_python(source, quiet=ctx.collect_mode == "hybrid"))
        if source.path.lower().endswith((".yaml", ".yml")):
            document = YamlDocument(source)
            definitions = _as_list(source, _tools_in(document.value))
            return self._by_name(source, [(each, document.line_of(each)) for each in definitions])
        return self._by_name(source, _with_lines(source, _tools_in(parse_json(source))))

    def with_imported(self, ctx: CollectorContext, definitions: Any) -> dict[str, ToolDefinition]:
        """Return the file's tools, merged with `definitions`: its `MCP_TOOLS` as an import gave it, or None."""
        imported = {}
        try:
            if definitions is not None:
                source = self.state.sources[str(ctx.tools_path)]
                imported = self._by_name(source, _with_lines(source, definitions))
        except Unreadable as error:
            self.report(error.place, str(error))
        tools = self.merge(self.collect_with_fallback(ctx), imported, prefer_imported=False)
        return {name: tools[name] for name in (*imported, *tools)}

    def _by_name(self, source: Source, definitions: Iterable[tuple[Any, int]]) -> dict[str, ToolDefinition]:
        """Read definitions that come with their lines.

        One that is malformed or a duplicate is reported and left out.
        """
        tools = {}
        lines: dict[str, int] = {}
        for definition, line in definitions:
            place = Place(source.path, line)
            name = definition.get("name") if isinstance(definition, dict) else None
            if not isinstance(name, str) or not name.strip():
                self.report(place, "a tool must be an object with a `name`")
            elif name in lines:
                self.report(place, f"duplicate tool name {name!r}; the first is on line {lines[name]}")
            else:
                lines[name] = line
                if tool := self._read(name, place, definition):
                    tools[name] = tool
        return tools

    def _read(self, name: str, place: Place, definition: dict[str, Any]) -> ToolDefinition | None:
        reader = DefinitionReader(place, lambda message: self.report(place, f"tool {name!r}: {message}", "warning"))
        try:
            return reader.read(definition)
        except Malformed as error:
            self.report(place, f"tool {name!r}: {error}")
            return None

    def _from_python(self, source: Source, *, quiet: bool) -> Iterator[tuple[Any, int]]:
        """Yield each definition in a Python file's `MCP_TOOLS`, with its line.

        One that cannot be read is skipped, and the others are still read. `quiet` does not report it, since an import
        will follow.
        """

        def on_json_word(line: int) -> None:
            message = "`true`, `false` or `null` is read as in JSON; Python itself would stop here"
            self.report(Place(source.path, line), message, "warning")

        module = Module("", source.path, source.tree)
        evaluator = Evaluator(self.state.index, on_json_word)
        value = module.names.get(_NAME)
        if not isinstance(value, ast.expr):
            if quiet:
                return
            raise Unreadable(source.path, 1, f"it assigns no {_NAME}; if that is imported, use the `runtime` mode")
        changes = list(mutations(module, _NAME))
        for name, line in () if quiet else changes:
            self.report(Place(source.path, line), f"{name} is changed here; use the `runtime` mode")
        if (_NAME, value.lineno) in changes:  # as in `MCP_TOOLS = MCP_TOOLS + [...]`
            return
        for item in value.elts if isinstance(value, ast.List) else [value]:
            try:
                found = evaluator.value(module, item.value if isinstance(item, ast.Starred) else item)
            except NotLiteral as error:
                if not quiet:
                    self.report(error.place, str(error))
                continue
            yield from (
                _with_lines(source, found) if item is value or isinstance(item, ast.Starred) else [(found, item.lineno)]
            )


def _with_lines(source: Source, definitions: Any) -> Iterator[tuple[Any, int]]:
    """Pair each definition with the line that its name is on."""
    definitions = _as_list(source, definitions)
    names = [each.get("name") if isinstance(each, dict) else None for each in definitions]
    return zip(definitions, find_lines(source, names, after="name"), strict=True)


def _tools_in(document: Any) -> Any:
    return document.get(_NAME, document.get("tools")) if isinstance(document, dict) else document


def _as_list(source: Source, definitions: Any) -> list[Any]:
    if not isinstance(definitions, list):
        raise Unreadable(source.path, 1, f"expected a list of tools: as {_NAME}, under `tools`, or as the whole file")
    return definitions
