"""What an annotation says, with its quotes, aliases and type variables resolved."""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from parley_registry.source.index import Definition, Index, Module, last_name

MAPPINGS = ("dict", "Dict", "Mapping", "MutableMapping", "OrderedDict", "defaultdict", "DefaultDict")
SETS = ("set", "Set", "frozenset", "FrozenSet", "AbstractSet", "MutableSet")
TUPLES = ("tuple", "Tuple")
SEQUENCES = ("list", "List", "Sequence", "MutableSequence", "Iterable", "Collection", "deque", "Deque", *SETS, *TUPLES)

_WRAPPERS = ("Required", "NotRequired", "ReadOnly", "Final", "InitVar", "SerializeAsAny", "SkipValidation")
_DEEPEST = 24


class Type(NamedTuple):
    """A type, such as `list[str]`. A union is named "Union", and has its members as `arguments`."""

    name: str
    arguments: tuple["Type", ...] = ()
    definition: Definition | None = None
    """Its definition, if it is a class of the project's, or an alias that is used inside itself."""
    values: tuple[Definition, ...] = ()
    """The values of a `Literal`."""
    extras: tuple[Definition, ...] = ()
    """What follows the type in `Annotated[...]`."""
    outer_config: tuple[tuple[str, object], ...] = ()
    """The settings that a dataclass or a TypedDict takes over from the model that it is in."""

    def alternatives(self) -> Iterator["Type"]:
        """Yield the members of a union, nested ones too, or else the type itself."""
        if self.name != "Union":
            yield self
            return
        for member in self.arguments:
            yield from member.alternatives()

    def with_extras(self, *extras: Definition) -> "Type":
        return self._replace(extras=(*self.extras, *extras))


ANY = Type("Any")
NONE = Type("None")
ELLIPSIS = Type("...")

Variables = Mapping[str, Type]
"""What each type variable stands for."""


class TypeReader:
    """Reads annotations. One that is missing or cannot be followed is `Any`."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._being_read: list[ast.AST] = []
        self._typed_dicts: dict[ast.Call, ast.ClassDef] = {}

    def read(self, module: Module, node: ast.AST | None, variables: Variables) -> Type:
        """Return the type that an annotation in `module` stands for."""
        if node is None or len(self._being_read) > _DEEPEST:
            return ANY
        if isinstance(node, ast.Name) and node.id in variables:
            return variables[node.id]
        found = self._index.resolve(module, node)
        if isinstance(found, str):
            return Type(last_name(found) or "Any")
        if found.node in self._being_read:
            return Type(ast.unparse(node).rpartition(".")[2], definition=found)
        self._being_read.append(found.node)
        try:
            return self._expression(found, variables)
        finally:
            self._being_read.pop()

    def scopes(self, cls: Definition, arguments: tuple[Type, ...] = ()) -> dict[Definition, Variables]:
        """Return what type variables, `Self` and inner classes mean in `cls` and in each of its ancestors."""
        itself = Type(last_name(cls), arguments, cls)
        scopes: dict[Definition, Variables] = {}
        waiting = [itself]
        for each in waiting:
            if each.definition is None or each.definition in scopes:
                continue
            module, node = each.definition
            variables = (
                dict(zip(self._variables_of(each.definition), each.arguments, strict=False)) if each.arguments else {}
            )
            waiting += [self.read(module, base, variables) for base in getattr(node, "bases", ())]
            nested = {name: Type(name, definition=inner) for name, inner in each.definition.nested_classes.items()}
            scopes[each.definition] = {"Self": itself, **nested, **variables}
        return scopes

    def _variables_of(self, generic: Definition) -> list[str]:
        """Return the type variables of a class or of an alias, in the order in which it takes them."""
        module, node = generic
        if declared := getattr(node, "type_params", None):
            return [each.name for each in declared]
        parts: list[ast.AST] = list(node.bases) if isinstance(node, ast.ClassDef) else [node]
        ordering = [each for each in parts if re.match(r"(\w+\.)?Generic\[", ast.unparse(each))]
        names = [each for part in ordering or parts for each in ast.walk(part) if isinstance(each, ast.Name)]
        names.sort(key=lambda name: (name.lineno, name.col_offset))
        return list(dict.fromkeys(filter(None, (self._variable_name(module, name) for name in names))))

    def _variable_name(self, module: Module, node: ast.AST) -> str | None:
        """Return the name of the `TypeVar` that `node` refers to, if it refers to one."""
        match self._index.resolve(module, node):
            case Definition(owner, ast.Call(func=called, args=[ast.Constant(value=str() as name), *_])):
                return name if last_name(self._index.resolve(owner, called)) == "TypeVar" else None
        return None

    def _expression(self, found: Definition, variables: Variables) -> Type:
        module = found.module
        match found.node:
            case ast.ClassDef(name=name):
                return Type(name, definition=found)
            case ast.Constant(value=str() as text):
                return self.read(module, _parsed(text), variables)
            case ast.Constant(value=value):
                return NONE if value is None else ELLIPSIS if value is ... else ANY
            case ast.BinOp(op=ast.BitOr(), left=left, right=right):
                sides = (self.read(module, side, variables) for side in _union_members(left, right))
                return Type("Union", tuple(sides))
            case ast.Subscript(value=generic, slice=inside):
                parts = inside.elts if isinstance(inside, ast.Tuple) else [inside]
                return self._subscript(module, generic, parts, variables)
            case ast.Call() as call:
                return self._call(module, call, variables)
        return ANY

    def _subscript(self, module: Module, generic: ast.expr, parts: list[ast.expr], variables: Variables) -> Type:
        base = self._index.resolve(module, generic)
        name = last_name(base)
        if name == "Literal":
            return Type(name, values=tuple(Definition(module, part) for part in parts))
        if name == "Annotated" and parts:
            extras = (Definition(module, part) for part in parts[1:])
            return self.read(module, parts[0], variables).with_extras(*extras)
        arguments = tuple(self.read(module, part, variables) for part in parts)
        if isinstance(base, Definition) and base.body:
            return Type(name, arguments, base)
        if isinstance(base, Definition):  # an alias that takes arguments
            return self.read(module, generic, dict(zip(self._variables_of(base), arguments, strict=False)))
        if name == "Optional":
            return Type("Union", (*arguments, NONE))
        return arguments[0] if name in _WRAPPERS and arguments else Type(name, arguments)

    def _call(self, module: Module, call: ast.Call, variables: Variables) -> Type:
        """Return the type that a call makes, such as `TypeVar(...)`, `NewType(...)` or `conint(...)`."""
        name = last_name(self._index.resolve(module, call.func))
        keywords = {each.arg: each.value for each in call.keywords}
        if variable := self._variable_name(module, call):
            limits = [keywords[key] for key in ("default", "bound") if key in keywords][:1] or call.args[1:]
            allowed = Type("Union", tuple(self.read(module, each, {}) for each in limits)) if limits else ANY
            return variables.get(variable, allowed)
        if name in ("NewType", "TypeAliasType"):
            return self.read(module, keywords.get("value") or next(iter(call.args[1:]), None), variables)
        if name == "TypedDict" and (cls := self._typed_dicts.get(call) or _as_class(call)):
            self._typed_dicts[call] = cls
            return Type(cls.name, definition=Definition(module, cls))
        if constrained := re.fullmatch("con(int|float|str|bytes|list|set|frozenset)", name):
            items = tuple(self.read(module, each, variables) for each in call.args[:1])
            return Type(constrained[1], items, extras=(Definition(module, call),))
        return ANY


def _union_members(left: ast.expr, right: ast.expr) -> list[ast.expr]:
    """Return the members of `a | b | c`. It does not recurse, as such a union is nested as deeply as it is long."""
    members = [right]
    while isinstance(left, ast.BinOp):
        members.append(left.right)
        left = left.left
    return [left, *reversed(members)]


def _parsed(text: str) -> ast.expr | None:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return None


def _as_class(call: ast.Call) -> ast.ClassDef | None:
    """Return the class definition that `TypedDict("Name", {...})` stands for."""
    match call.args:
        case [ast.Constant(value=str() as name), ast.Dict(keys=keys, values=values)]:
            fields: list[ast.stmt] = [
                ast.AnnAssign(ast.Name(str(key.value)), value, None, 1)
                for key, value in zip(keys, values, strict=True)
                if isinstance(key, ast.Constant)
            ]
            return ast.ClassDef(name, [call.func], call.keywords, fields or [ast.Pass()], [])
    return None
