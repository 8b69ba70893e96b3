"""Collects what tools may call: whatever has `@mcp_service`, and whatever a tool names."""

import ast

from parley_registry.collect.binding import wanted_names
from parley_registry.collect.collector import BaseCollector
from parley_registry.inputs import CollectorContext
from parley_registry.names import is_name
from parley_registry.records import Function, Marker, Place
from parley_registry.schema.annotations import Variables
from parley_registry.schema.signatures import SignatureReader
from parley_registry.source.classes import decorators_of
from parley_registry.source.index import Definition, FunctionNode, Module, last_name
from parley_registry.source.literals import Evaluator

_MARKER_KEYS = {"tool_name", "server_name", "service_name", "description"}
_NOT_CALLED = {"property", "cached_property", "setter", "overload"}


class ServiceScannerCollector(BaseCollector[Function]):
    """Reads the services, by "module:Class.method". A method is listed under each class that has or inherits it."""

    name = "services"

    def collect(self, ctx: CollectorContext) -> dict[str, Function]:
        index = self.state.index
        wanted = wanted_names(self.state.tools)
        self._evaluator = Evaluator(index)
        self._signatures = SignatureReader(index)
        self._report_unreadable(ctx)

        def matters(module: Module, node: FunctionNode) -> bool:
            decorators = decorators_of(index, module, node)
            return (node.name in wanted or "mcp_service" in decorators) and _NOT_CALLED.isdisjoint(decorators)

        found = {}
        for module in index.modules.values():
            for node in module.statements:
                if isinstance(node, FunctionNode) and matters(module, node) and _exists_on_import(module, node):
                    found[f"{module.name}:{node.name}"] = self._describe(module, node, None, {})
        own = {cls: [node.name for node in _functions(cls) if matters(cls.module, node)] for cls in index.classes()}
        for cls in (each for each in own if _exists_on_import(*each)):
            lineage = [base for base in index.lineage(cls) if not isinstance(base, str)]
            for name in dict.fromkeys(name for base in lineage for name in own.get(base, ())):
                found[f"{cls.key}.{name}"] = self._method(lineage, name)
        return found

    def validate(self, found: dict[str, Function]) -> dict[str, Function]:
        importable = {}
        for key, function in found.items():
            if all(map(is_name, function.module.split("."))):
                importable[key] = function
            else:
                self.report(function.place, "this file's path is no module name, so it cannot be imported", "warning")
        return importable

    def _report_unreadable(self, ctx: CollectorContext) -> None:
        """Report each Python file that cannot be parsed.

        That is an error for a types file. With no tool file it is also one for a file that mentions `mcp_service`,
        whose tools would go missing unnoticed.
        """
        named = set(map(str, ctx.types_files))
        for error in self.state.index.unreadable:
            if error.path != str(ctx.tools_path):
                has_tools = ctx.tools_path is None and self.state.sources[error.path].mentions(b"mcp_service")
                self.report(error.place, str(error), "error" if error.path in named or has_tools else "warning")

    def _method(self, lineage: list[Definition], name: str) -> Function:
        """Describe the method `name` as the first class of `lineage` has it, be it defined there or inherited."""
        index = self.state.index
        versions = [(cls, node) for cls in lineage for node in reversed(_functions(cls)) if node.name == name]
        owner, node = versions[0]
        nearest = {each.name: (cls.module, each) for cls in reversed(lineage) for each in _functions(cls)}
        function = self._describe(owner.module, node, lineage[0], self._signatures.scope(lineage[0], owner))
        function.is_inherited = owner != lineage[0]
        function.marker = next(filter(None, (self._marker(cls.module, each) for cls, each in versions)), None)
        function.docstring = next(filter(None, (ast.get_docstring(each) for _, each in versions)), "")
        function.lineage = [cls.key for cls in lineage]
        function.is_abstract = any("abstractmethod" in decorators_of(index, *each) for each in nearest.values())
        function.constructor_needs = self._signatures.constructor_needs(lineage)
        return function

    def _describe(self, module: Module, node: FunctionNode, cls: Definition | None, scope: Variables) -> Function:
        decorators = decorators_of(self.state.index, module, node)
        is_bound = cls is not None and "staticmethod" not in decorators
        spec = node.args
        variadic = [f"*{spec.vararg.arg}"] if spec.vararg else []
        if spec.kwarg and "Unpack[" in ast.unparse(spec.kwarg):
            variadic.append(f"**{spec.kwarg.arg}")
        return Function(
            place=Place(module.path, node.lineno),
            module=(cls.module if cls else module).name,
            class_name=last_name(cls) if cls else None,
            name=node.name,
            is_async=isinstance(node, ast.AsyncFunctionDef),
            takes_any_keyword=node.args.kwarg is not None,
            parameters=self._signatures.parameters(module, node, scope, is_bound=is_bound),
            marker=self._marker(module, node),
            docstring=ast.get_docstring(node) or "",
            returns=self._signatures.returns(module, node, scope),
            variadic=variadic,
            condition=cls.module.conditions.get(cls.node, "") if cls else module.conditions.get(node, ""),
            is_static=not decorators.keys().isdisjoint(("staticmethod", "classmethod")),
        )

    def _marker(self, module: Module, node: FunctionNode) -> Marker | None:
        """Return the arguments of a function's `@mcp_service`, or None if it has no such decorator."""
        decorator = decorators_of(self.state.index, module, node).get("mcp_service")
        if decorator is None:
            return None
        if not isinstance(decorator, ast.Call):
            return Marker()
        own = getattr(self.state.index.resolve(module, decorator.func), "node", None)
        names = [each.arg for each in own.args.args] if isinstance(own, ast.FunctionDef) else ["tool_name"]
        given = dict(zip(names, decorator.args, strict=False)) | {
            str(each.arg): each.value for each in decorator.keywords
        }
        marker = Marker()
        for key in given.keys() & _MARKER_KEYS:
            known = self._evaluator.known(module, given[key], key)
            if not known:
                marker.unread.append(key)
            elif known[key]:
                setattr(marker, key, str(known[key]))
        return marker


def _exists_on_import(module: Module, node: ast.AST) -> bool:
    """Return whether a definition stands outside `if __name__ == "__main__"`."""
    return module.conditions.get(node) != "__name__ == '__main__'"


def _functions(cls: Definition) -> list[FunctionNode]:
    return [node for node in cls.body if isinstance(node, FunctionNode)]
