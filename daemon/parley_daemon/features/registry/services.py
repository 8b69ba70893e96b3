"""Collects what tools may call: whatever has `@mcp_service`, and whatever a tool names."""

import ast
import builtins
import typing
from typing import Any

from parley_daemon.features.registry.annotations import MAPPINGS, SEQUENCES, alternatives, is_model
from parley_daemon.features.registry.binding import wanted_names
from parley_daemon.features.registry.collector import BaseCollector, Metadata, Severity
from parley_daemon.features.registry.index import Definition, FunctionNode, Module, last_name
from parley_daemon.features.registry.inputs import CollectorContext
from parley_daemon.features.registry.json_schema import SchemaWriter
from parley_daemon.features.registry.literals import Evaluator


class ServiceScannerCollector(BaseCollector):
    """Reads the services.

    Gives `{"module:Class.method": {...}}`. A method is listed under each class that has or inherits it.
    """

    name = "services"

    def collect(self, ctx: CollectorContext) -> Metadata:
        index = self.run.index
        wanted = wanted_names(self.run.found["tools"])
        self._evaluator = Evaluator(index)
        named = set(map(str, ctx.types_files))
        self._schemas = SchemaWriter(index, accepted=True)
        for error in index.unreadable:
            if error.path != str(ctx.tools_path):
                severity: Severity = "error" if error.path in named else "warning"
                self.report({"file": error.path, "line": error.line}, str(error), severity)

        def matters(module: Module, node: FunctionNode) -> bool:
            is_named = node.name in wanted or self._decorator(module, node) is not None
            return is_named and self._decorators(module, node).isdisjoint(("property", "cached_property", "setter"))

        found = {}
        for module in index.modules.values():
            for node in module.statements:
                if isinstance(node, FunctionNode) and matters(module, node):
                    found[f"{module.name}:{node.name}"] = self._describe(module, node, None)
        own = {cls: [node.name for node in _functions(cls) if matters(cls.module, node)] for cls in index.classes()}
        for cls in own:
            lineage = [base for base in index.lineage(cls) if not isinstance(base, str)]
            for name in dict.fromkeys(name for base in lineage for name in own.get(base, ())):
                found[f"{cls.key}.{name}"] = self._method(lineage, name)
        return found

    def validate(self, metadata: Metadata) -> bool:
        bad = [
            key for key, each in metadata.items() if not all(part.isidentifier() for part in each["module"].split("."))
        ]
        for key in bad:
            self.report(metadata.pop(key), "this file's path is no module name, so it cannot be imported", "warning")
        return not bad

    def _method(self, lineage: list[Definition], name: str) -> Metadata:
        versions = [(cls, node) for cls in lineage for node in reversed(_functions(cls)) if node.name == name]
        owner, node = versions[0]
        nearest = {each.name: (cls.module, each) for cls in reversed(lineage) for each in _functions(cls)}
        return self._describe(owner.module, node, lineage[0]) | {
            "inherited": owner != lineage[0],
            "decorator": next(filter(None, (self._decorator(cls.module, each) for cls, each in versions)), None),
            "lineage": [cls.key for cls in lineage],
            "is_abstract": any("abstractmethod" in self._decorators(*each) for each in nearest.values()),
            "constructor_needs": self._constructor_needs(lineage),
        }

    def _constructor_needs(self, lineage: list[Definition]) -> list[str]:
        for place, cls in enumerate(lineage):
            for node in _functions(cls):
                if node.name == "__init__":
                    return [arg.arg for arg, default in _parameters(node)[1:] if default is None]
            if "dataclass" in self._decorators(cls.module, cls.node):
                return _required_fields(lineage[place:])
        return []

    def _describe(self, module: Module, node: FunctionNode, cls: Definition | None) -> Metadata:
        spec = node.args
        is_method = cls is not None and "staticmethod" not in self._decorators(module, node)
        pairs = _parameters(node)[1:] if is_method and (spec.posonlyargs or spec.args) else _parameters(node)
        return {
            "module": (cls.module if cls else module).name,
            "class": cls and last_name(cls),
            "method": node.name,
            "is_async": isinstance(node, ast.AsyncFunctionDef),
            "takes_any_keyword": spec.kwarg is not None,
            "parameters": {
                arg.arg: {
                    "has_default": default is not None,
                    "by_keyword": arg not in spec.posonlyargs,
                    **self._evaluator.known(module, default, "default"),
                    **self._annotation(module, arg.annotation),
                }
                for arg, default in pairs
            },
            "decorator": self._decorator(module, node),
            "inherited": False,
            "file": module.path,
            "line": node.lineno,
        }

    def _annotation(self, module: Module, node: ast.expr | None) -> Metadata:
        """`type` is the kinds of value allowed besides models, and `models` the keys of those."""
        index = self.run.index
        kinds = []
        models = []
        items = []
        foreign = []
        for each in alternatives(index, module, node):
            if each.definition and is_model(index, each.definition):
                models.append(each.definition.key)
                continue
            kinds.append("dict" if each.name in MAPPINGS else each.name)
            if each.name in SEQUENCES and each.arguments:
                inside = (item.definition for item in alternatives(index, each.module, each.arguments[0]))
                items += [item.key for item in inside if item and is_model(index, item)]
            elif not each.definition and not hasattr(typing, each.name) and not hasattr(builtins, each.name):
                foreign.append(each.name)
        described = {
            "type": kinds,
            "models": models,
            "foreign": foreign,
            "accepts": self._schemas.of_annotation(module, node),
        }
        return described | ({"item_model": items[0]} if len(items) == 1 else {})

    def _decorator(self, module: Module, node: FunctionNode) -> dict[str, Any] | None:
        for each in node.decorator_list:
            if self._name_of(module, each) == "mcp_service":
                return {"decorated": True} | (
                    self._evaluator.keywords(module, each) if isinstance(each, ast.Call) else {}
                )
        return None

    def _decorators(self, module: Module, node: ast.AST) -> set[str]:
        return {self._name_of(module, each) for each in getattr(node, "decorator_list", ())}

    def _name_of(self, module: Module, decorator: ast.expr) -> str:
        return last_name(
            self.run.index.resolve(module, decorator.func if isinstance(decorator, ast.Call) else decorator)
        )


def _functions(cls: Definition) -> list[FunctionNode]:
    return [node for node in cls.body if isinstance(node, FunctionNode)]


def _required_fields(lineage: list[Definition]) -> list[str]:
    """Of a dataclass."""
    fields = [node for cls in reversed(lineage) for node in cls.body if isinstance(node, ast.AnnAssign)]
    defaults = {
        ast.unparse(each.target): each.value for each in fields if "ClassVar" not in ast.unparse(each.annotation)
    }
    return [name for name, default in defaults.items() if default is None]


def _parameters(node: FunctionNode) -> list[tuple[ast.arg, ast.expr | None]]:
    """Each with its default, if it has one."""
    spec = node.args
    positional = [*spec.posonlyargs, *spec.args]
    defaults = [*[None] * (len(positional) - len(spec.defaults)), *spec.defaults, *spec.kw_defaults]
    return list(zip([*positional, *spec.kwonlyargs], defaults, strict=True))
