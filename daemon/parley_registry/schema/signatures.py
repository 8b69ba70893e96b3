"""Describes a function's parameters and its result, and what its class needs in order to be made."""

import ast
import builtins
import re
import typing

from msgspec import UNSET

from parley_registry.records import Parameter, Schema
from parley_registry.schema.annotations import (
    ELLIPSIS,
    MAPPINGS,
    SEQUENCES,
    TUPLES,
    Type,
    TypeReader,
    Variables,
)
from parley_registry.schema.field_options import options_of, with_default
from parley_registry.schema.fields import ClassSource
from parley_registry.schema.json_schema import SchemaView, SchemaWriter
from parley_registry.schema.known_types import SCHEMAS
from parley_registry.source.classes import ClassKind, has_foreign_base, kind_of
from parley_registry.source.index import Definition, FunctionNode, Index, Module

_NEVER_JSON = ("Callable", "type", "Type", "IO", "TextIO", "BinaryIO")


class SignatureReader:
    """Reads the signatures of one project."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._types = TypeReader(index)
        self._writers = {view: SchemaWriter(index, self._types, view) for view in SchemaView}

    def scope(self, cls: Definition, owner: Definition) -> Variables:
        """Return what type variables and `Self` mean in a method that `cls` inherits from `owner`."""
        return self._types.scopes(cls).get(owner, {})

    def parameters(
        self, module: Module, node: FunctionNode, scope: Variables, *, is_bound: bool
    ) -> dict[str, Parameter]:
        """Describe a function's parameters, by name. `is_bound` leaves out `self` or `cls`."""
        spec = node.args
        pairs = parameters_of(node)
        described = {}
        for argument, default in pairs[1:] if is_bound and (spec.posonlyargs or spec.args) else pairs:
            annotated = self._types.read(module, argument.annotation, scope)
            parameter = self._parameter(with_default(self._index, annotated, module, default))
            parameter.has_default |= isinstance(default, ast.Constant)  # even `...`
            parameter.by_keyword = argument not in spec.posonlyargs
            parameter.written = " = ".join(ast.unparse(each) for each in (argument.annotation, default) if each)
            described[argument.arg] = parameter
        return described

    def returns(self, module: Module, node: FunctionNode, scope: Variables) -> Schema:
        """Return the schema of a function's result, as JSON."""
        return self._writers[SchemaView.RETURNED].of_type(self._types.read(module, node.returns, scope)).schema

    def constructor_needs(self, lineage: list[Definition]) -> dict[str, Parameter]:
        """Return the constructor's parameters that have no default, for the first class of `lineage`."""
        needs = dict[str, Parameter]()
        for cls in lineage:
            for node in cls.body:
                if isinstance(node, FunctionNode) and node.name == "__init__":
                    parameters = self.parameters(cls.module, node, self.scope(lineage[0], cls), is_bound=True)
                    needs |= {name: each for name, each in parameters.items() if not each.has_default}
                    if not _forwards_all_arguments(node):
                        return needs
        if kind_of(self._index, lineage[0]) not in (ClassKind.DATACLASS, ClassKind.MODEL):
            return needs
        fields = ClassSource(self._index, self._types, lineage[0]).fields
        needed = [field for field in fields if field.is_required and field.options.known.get("init") is not False]
        return needs | {field.accepted_names[0]: self._parameter(field.type) for field in needed}

    def _parameter(self, annotated: Type) -> Parameter:
        options = options_of(self._index, annotated)
        published = self._writers[SchemaView.PUBLISHED].of_type(annotated)
        alternatives = list(annotated.alternatives())
        others = [each for each in alternatives if not self._model_key(each)]
        items = [self._model_key(item) for each in others for item in _items_of(each) if item.name != "None"]
        return Parameter(
            has_default=options.has_default,
            by_keyword=True,
            default=options.known.get("default", UNSET),
            kinds=["dict" if each.name in MAPPINGS else each.name for each in others],
            models=list(filter(None, map(self._model_key, alternatives))),
            item_model=items[0] if len(items) == 1 else None,
            foreign=[each.name for each in others if _is_foreign(each)],
            unknown=published.unknown,
            is_json=any(self._is_json(each) for each in alternatives if each.name != "None"),
            accepts=self._writers[SchemaView.ACCEPTED].of_type(annotated).schema,
            published=published.schema,
        )

    def _model_key(self, each: Type) -> str | None:
        """Return "module:Class" if the type is a model at the top of a module. A server can import no other."""
        model = each.definition
        if model and kind_of(self._index, model) is ClassKind.MODEL and model.node in model.module.statements:
            return model.key
        return None

    def _is_json(self, each: Type) -> bool:
        """Return whether a JSON value may stand for the type."""
        if each.definition is None:
            return each.name not in _NEVER_JSON
        return kind_of(self._index, each.definition) is not ClassKind.PLAIN or has_foreign_base(
            self._index, each.definition
        )


def parameters_of(node: FunctionNode) -> list[tuple[ast.arg, ast.expr | None]]:
    """Return a function's named parameters, each with its default if it has one."""
    spec = node.args
    positional = [*spec.posonlyargs, *spec.args]
    defaults = [*[None] * (len(positional) - len(spec.defaults)), *spec.defaults, *spec.kw_defaults]
    return list(zip([*positional, *spec.kwonlyargs], defaults, strict=True))


def _forwards_all_arguments(constructor: FunctionNode) -> bool:
    """Return whether a constructor calls `super().__init__(*args, **kwargs)`, and adds no argument."""
    calls = (ast.unparse(each) for each in ast.walk(constructor) if isinstance(each, ast.Call))
    return any(re.fullmatch(r"super\(.*\)\.__init__\((\*\w+, )?\*\*\w+\)", call) for call in calls)


def _items_of(each: Type) -> list[Type]:
    """Return the types that a sequence's items may have. A fixed tuple, or anything but a sequence, gives none."""
    is_uniform = each.name in SEQUENCES and (each.name not in TUPLES or ELLIPSIS in each.arguments)
    return list(each.arguments[0].alternatives()) if is_uniform and each.arguments else []


def _is_foreign(each: Type) -> bool:
    """Return whether a type is neither standard nor defined in a file that was read."""
    is_standard = hasattr(typing, each.name) or hasattr(builtins, each.name) or each.name in SCHEMAS
    return not each.definition and not is_standard
