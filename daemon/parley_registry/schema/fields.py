"""The config and the fields of a model, a dataclass or a TypedDict, its ancestors' included, from its source."""

import ast
import inspect
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from parley_registry.names import snake_case
from parley_registry.schema.annotations import ANY, Type, TypeReader
from parley_registry.schema.field_options import FieldOptions, options_of, with_default
from parley_registry.source.classes import ClassKind, decorators_of, has_foreign_base, is_dataclass, kind_of
from parley_registry.source.index import Definition, FunctionNode, Index, Module, assigned, last_name
from parley_registry.source.literals import Evaluator

_INHERITED = ("alias_generator", "populate_by_name", "validate_by_name", "extra")
_CONVERTERS = ("BeforeValidator", "WrapValidator", "PlainValidator")
_SERIALIZERS = ("PlainSerializer", "WrapSerializer")


def _to_pascal(name: str) -> str:
    return re.sub(r"(?<=[^\W_])_(?=[^\W_])", "", name.title())


def _to_camel(name: str) -> str:
    is_camel = name.isalnum() and name[0].islower() and not re.search(r"\d[a-z]", name)
    return name if is_camel else name[0].lower() + _to_pascal(name)[1:]


_ALIAS_GENERATORS: dict[str, Callable[[str], str]] = {
    "to_camel": _to_camel,
    "to_pascal": _to_pascal,
    "to_snake": snake_case,
}


class Field(NamedTuple):
    """One field of a class. If it `is_converted` it may take any value, and if it `has_serializer` it may give any."""

    name: str
    type: Type
    options: FieldOptions
    docstring: str
    accepted_names: list[str]
    returned_name: str
    is_required: bool
    is_converted: bool
    has_serializer: bool


class _Declaration(NamedTuple):
    cls: Definition
    node: ast.AnnAssign
    docstring: str


class ClassSource:
    """The config and the fields of one class, with the type arguments of `used_as` filled in."""

    def __init__(self, index: Index, types: TypeReader, cls: Definition, used_as: Type = ANY) -> None:
        self._index = index
        self._types = types
        self._evaluator = Evaluator(index)
        self.kind = kind_of(index, cls)
        self.config: dict[str, Any] = {}
        self.has_known_keys = self.kind is ClassKind.DATACLASS or not has_foreign_base(index, cls)
        """False where only running it would tell which keys it takes."""
        self.converts_its_input = False
        self.has_serializer = False
        self.root: Type | None = None
        """The `T` of `RootModel[T]`."""
        self._converted: set[str] = set()
        self._serialized: set[str] = set()
        self._variables = types.scopes(cls, used_as.arguments)
        classes = [each for each in reversed(index.lineage(cls)) if not isinstance(each, str)]
        declared = dict[str, _Declaration]()
        for each in classes:
            self._read_root(each)
            self._read_config(each)
            self._read_methods(each)
            if self.kind is not ClassKind.DATACLASS or is_dataclass(index, each):
                declared |= self._declarations(each)
        self.config = self.config or dict(used_as.outer_config)
        self.fields = [self._field(name, declaration) for name, declaration in declared.items()]

    @property
    def inner_config(self) -> tuple[tuple[str, object], ...]:
        """The settings that a dataclass or a TypedDict in one of this class's fields takes over."""
        return tuple((key, self.config[key]) for key in _INHERITED if self.config.get(key))

    def _read_root(self, cls: Definition) -> None:
        for node in getattr(cls.node, "bases", ()):
            base = self._types.read(cls.module, node, self._variables.get(cls, {}))
            if base.name == "RootModel" and base.arguments and not base.definition:
                self.root = base.arguments[0]

    def _read_config(self, cls: Definition) -> None:
        for module, key, node in self._settings(cls):
            if key == "alias_generator":
                found = self._index.resolve(module, node)
                self.config[key] = _ALIAS_GENERATORS.get(last_name(found)) if isinstance(found, str) else None
                self.has_known_keys &= self.config[key] is not None
            else:
                self.has_known_keys &= bool(key)  # `**others`
                self.config |= self._evaluator.known(module, node, key)

    def _settings(self, cls: Definition) -> Iterator[tuple[Module, str, ast.expr]]:
        """Yield a class's settings, each as its module, its name and its expression.

        They come from the class's own keywords, from an inner `class Config`, and from each `ConfigDict` that it is
        given.
        """
        keywords = [each for each in getattr(cls.node, "keywords", ()) if each.arg != "total"]
        yield from ((cls.module, each.arg or "", each.value) for each in keywords)
        for name, call in decorators_of(self._index, cls.module, cls.node).items():
            if name in ("with_config", "dataclass") and isinstance(call, ast.Call):
                for config in (*call.args, *(each.value for each in call.keywords if each.arg == "config")):
                    yield from self._entries(cls.module, config)
        for statement in cls.body:
            values = assigned(statement)
            if isinstance(statement, ast.ClassDef) and statement.name == "Config":
                yield from ((cls.module, *pair) for each in statement.body for pair in assigned(each).items())
            elif given := values.get("model_config") or values.get("__pydantic_config__"):
                yield from self._entries(cls.module, given)

    def _entries(self, module: Module, config: ast.expr) -> Iterator[tuple[Module, str, ast.expr]]:
        """Yield the settings in a `ConfigDict(...)` or a dict. Anything else makes the class's keys unknown."""
        match self._index.resolve(module, config):
            case Definition(owner, ast.Call(keywords=keywords)):
                yield from ((owner, each.arg or "", each.value) for each in keywords)
            case Definition(owner, ast.Dict(keys=keys, values=values)):
                yield from ((owner, str(getattr(k, "value", "")), v) for k, v in zip(keys, values, strict=True))
            case _:
                self.has_known_keys = False

    def _read_methods(self, cls: Definition) -> None:
        """Note the validators and serializers of a class, since they change what it takes and gives."""
        for method in (node for node in cls.body if isinstance(node, FunctionNode)):
            self.converts_its_input |= method.name == "__init__" and self.kind is not ClassKind.DATACLASS
            decorators = decorators_of(self._index, cls.module, method)
            self.has_serializer |= "model_serializer" in decorators
            for name, call in decorators.items():
                if not isinstance(call, ast.Call):
                    continue
                options = self._evaluator.keywords(cls.module, call)
                fields = {str(each.value) for each in call.args if isinstance(each, ast.Constant)}
                if name.endswith("serializer"):
                    self._serialized |= fields
                elif options.get("mode") in ("before", "wrap", "plain") or options.get("pre"):
                    self._converted |= fields
                    self.converts_its_input |= not call.args

    def _declarations(self, cls: Definition) -> dict[str, _Declaration]:
        """Return the annotated names in a class's body that are fields."""
        hides_private = self.kind in (ClassKind.MODEL, ClassKind.ROOT_MODEL)
        found = {}
        for node, following in itertools.pairwise([*cls.body, None]):
            if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
                name = node.target.id
                is_private = hides_private and (name.startswith("_") or name == "model_config")
                if not is_private and not re.search(r"\b(ClassVar|KW_ONLY)\b", ast.unparse(node.annotation)):
                    found[name] = _Declaration(cls, node, _text_of(following))
        return found

    def _field(self, name: str, declaration: _Declaration) -> Field:
        cls, node, docstring = declaration
        annotated = self._types.read(cls.module, node.annotation, self._variables.get(cls, {}))
        annotated = with_default(self._index, annotated, cls.module, node.value)
        options = options_of(self._index, annotated)
        known = options.known
        self.has_known_keys &= (options.given & {"alias", "validation_alias", "**"}) <= known.keys()
        generated = (self.config.get("alias_generator") or str)(name)
        aliases = known.get("validation_alias") or known.get("alias") or generated
        accepted = list(map(str, aliases if isinstance(aliases, list) else [aliases]))
        if name not in accepted and (self.config.get("populate_by_name") or self.config.get("validate_by_name")):
            accepted.append(name)
        return Field(
            name,
            annotated,
            options,
            docstring if self.config.get("use_attribute_docstrings") else "",
            accepted_names=accepted,
            returned_name=str(known.get("serialization_alias") or known.get("alias") or generated),
            is_required=self._is_required_key(declaration)
            if self.kind is ClassKind.TYPED_DICT
            else not options.has_default,
            is_converted=bool({name, "*"} & self._converted or options.calls.intersection(_CONVERTERS)),
            has_serializer=bool({name, "*"} & self._serialized or options.calls.intersection(_SERIALIZERS)),
        )

    def _is_required_key(self, declaration: _Declaration) -> bool:
        if marked := re.search(r"\b(Not)?Required\[", ast.unparse(declaration.node.annotation)):
            return not marked[1]
        keywords = getattr(declaration.cls.node, "keywords", ())
        return not any(ast.unparse(each) == "total=False" for each in keywords)


def _text_of(statement: ast.stmt | None) -> str:
    """Return the text of a statement that is only a string, as a field's docstring is."""
    match statement:
        case ast.Expr(value=ast.Constant(value=str() as text)):
            return inspect.cleandoc(text)
    return ""
