"""What `Field(...)` and its relatives say about a value, wherever they stand."""

import ast
from typing import Any, NamedTuple

from parley_registry.schema.annotations import Type
from parley_registry.source.index import Definition, Index, Module, last_name
from parley_registry.source.literals import Evaluator

_FIELD = ast.Attribute(ast.Name("<pydantic>"), "Field")  # under a name that no module can have bound
_BY_POSITION = {
    "Field": ("default",),
    "Ge": ("ge",),
    "Gt": ("gt",),
    "Le": ("le",),
    "Lt": ("lt",),
    "MultipleOf": ("multiple_of",),
    "MinLen": ("min_length",),
    "MaxLen": ("max_length",),
    "Len": ("min_length", "max_length"),
    "Discriminator": ("discriminator",),
    "WithJsonSchema": ("json_schema",),
}
_CONSTRAINED_TYPES = ("conint", "confloat", "constr", "conbytes", "conlist", "conset", "confrozenset")
_BY_KEYWORD = ("field", "Interval", "StringConstraints", "UrlConstraints", *_CONSTRAINED_TYPES)


class FieldOptions(NamedTuple):
    """The options of one value. `given` has the name of each, and `known` the values of those that are literals."""

    given: set[str]
    known: dict[str, Any]
    calls: set[str]
    """The names of all that is called in its `Annotated[...]`, such as `BeforeValidator`."""

    @property
    def has_default(self) -> bool:
        return not self.given.isdisjoint(("default", "default_factory"))


def with_default(index: Index, annotated: Type, module: Module, value: ast.expr | None) -> Type:
    """Return the type with its default added: `x: T = 1` becomes `x: Annotated[T, Field(1)]`."""
    if value is None:
        return annotated
    if not (isinstance(value, ast.Call) and last_name(index.resolve(module, value.func)) in ("Field", "field")):
        value = ast.Call(_FIELD, [value], [])
    return annotated.with_extras(Definition(module, value))


def options_of(index: Index, annotated: Type) -> FieldOptions:
    """Return the options that a type's `Annotated[...]` extras give. A later one overrides an earlier one."""
    options = FieldOptions(set(), {}, set())
    evaluator = Evaluator(index)
    for extra in annotated.extras:
        match index.resolve(*extra):
            case Definition(_, ast.Constant(value=str() as text)):
                options.known.setdefault("description", text)
            case Definition(module, ast.Call() as call):
                name = last_name(index.resolve(module, call.func))
                options.calls.add(name)
                for key, value in _arguments_of(name, call):
                    options.given.add(key)
                    options.known.pop(key, None)
                    options.known.update(evaluator.known(module, value, key))
    return options


def _arguments_of(name: str, call: ast.Call) -> list[tuple[str, ast.expr]]:
    """Return the arguments of a call like `Field(...)` by name. An unknown call gives none."""
    if name not in _BY_POSITION and name not in _BY_KEYWORD:
        return []
    pairs = list(zip(_BY_POSITION.get(name, ()), call.args, strict=False))
    pairs += [(each.arg or "**", _choices_as_list(each.value)) for each in call.keywords]
    return [(key, value) for key, value in pairs if not (isinstance(value, ast.Constant) and value.value is ...)]


def _choices_as_list(value: ast.expr) -> ast.expr:
    """Turn `AliasChoices(a, b)` into `[a, b]`, and return anything else as it is."""
    is_choices = isinstance(value, ast.Call) and ast.unparse(value.func).endswith("AliasChoices")
    return ast.List(value.args) if isinstance(value, ast.Call) and is_choices else value
