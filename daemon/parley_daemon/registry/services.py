"""Collects what tools may call: whatever has `@mcp_service`, and whatever a tool names."""

import ast
from collections.abc import Iterator
from typing import Any

from parley_daemon.registry.annotations import MAPPINGS, SEQUENCES, alternatives, is_model
from parley_daemon.registry.binding import wanted_names
from parley_daemon.registry.collector import BaseCollector, Metadata
from parley_daemon.registry.index import Definition, FunctionNode, Module, last_name
from parley_daemon.registry.inputs import CollectorContext
from parley_daemon.registry.literals import Evaluator


class ServiceScannerCollector(BaseCollector):
    """Gives `{"module:Class.method": {...}}`. A method is listed under each class that has or inherits it."""

    name = "services"

    def collect(self, ctx: CollectorContext) -> Metadata:
        index, wanted = self.run.index, wanted_names(self.run.found["tools"])
        self._evaluator, named = Evaluator(index), set(map(str, ctx.types_files))
        for error in index.unreadable:
            if error.path != str(ctx.tools_path):
                self.report(
                    {"file": error.path, "line": error.line}, str(error), "error" if error.path in named else "warning"
                )

        def matters(module: Module, node: ast.AST) -> bool:
            return isinstance(node, FunctionNode) and (node.name in wanted or self._decorator(module, node) is not None)

        found = {}
        for module in index.modules.values():
            for node in module.statements:
                if isinstance(node, FunctionNode) and matters(module, node):
                    found[f"{module.name}:{node.name}"] = self._describe(module, node, None)
        own = {each: [n for n in each.node.body if matters(each.module, n)] for each in index.classes()}  # type: ignore[attr-defined]
        for each in own:
            lineage = [base for base in index.lineage(each) if not isinstance(base, str)] if each.node.bases else [each]  # type: ignore[attr-defined]
            for name in dict.fromkeys(node.name for base in lineage for node in own.get(base, ())):
                found[f"{each.key}.{name}"] = self._method(each, lineage, name)
        return found

    def validate(self, metadata: Metadata) -> bool:
        bad = [
            key for key, each in metadata.items() if not all(part.isidentifier() for part in each["module"].split("."))
        ]
        for key in bad:
            self.report(metadata.pop(key), "this file's path is no module name, so it cannot be imported", "warning")
        return not bad

    def _method(self, cls: Definition, lineage: list[Definition], name: str) -> Metadata:
        (owner, node), *_ = versions = list(_versions(lineage, name))
        described = self._describe(owner.module, node, cls) | {"inherited": owner != cls}
        described["decorator"] = next(filter(None, (self._decorator(c.module, n) for c, n in versions)), None)
        for base, constructor in _versions(lineage, "__init__"):
            needs = self._describe(base.module, constructor, cls)["parameters"]
            return described | {"constructor_needs": [key for key, each in needs.items() if not each["has_default"]]}
        return described

    def _describe(self, module: Module, node: FunctionNode, cls: Definition | None) -> Metadata:
        spec = node.args
        positional = [*spec.posonlyargs, *spec.args]
        defaults = [*[None] * (len(positional) - len(spec.defaults)), *spec.defaults, *spec.kw_defaults]
        is_static = any(
            last_name(self.run.index.resolve(module, each)) == "staticmethod" for each in node.decorator_list
        )
        pairs = list(zip([*positional, *spec.kwonlyargs], defaults, strict=True))[
            bool(cls and positional and not is_static) :
        ]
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
        index, kinds, models, items = self.run.index, [], [], []
        for each in alternatives(index, module, node):
            if each.definition and is_model(index, each.definition):
                models.append(each.definition.key)
                continue
            kinds.append("dict" if each.name in MAPPINGS else each.name)
            if each.name in SEQUENCES and each.arguments:
                inside = alternatives(index, each.module, each.arguments[0])
                items += [
                    item.definition.key for item in inside if item.definition and is_model(index, item.definition)
                ]
        return {"type": kinds, "models": models, **({"item_model": items[0]} if len(items) == 1 else {})}

    def _decorator(self, module: Module, node: FunctionNode) -> dict[str, Any] | None:
        for each in node.decorator_list:
            function, keywords = (each.func, each.keywords) if isinstance(each, ast.Call) else (each, [])
            if last_name(self.run.index.resolve(module, function)) == "mcp_service":
                known = [self._evaluator.known(module, keyword.value, keyword.arg or "") for keyword in keywords]
                return {"decorated": True} | {key: value for pair in known for key, value in pair.items()}
        return None


def _versions(lineage: list[Definition], name: str) -> Iterator[tuple[Definition, FunctionNode]]:
    for cls in lineage:
        for node in reversed(getattr(cls.node, "body", ())):
            if isinstance(node, FunctionNode) and node.name == name:
                yield cls, node
