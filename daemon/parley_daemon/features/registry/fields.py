"""A Pydantic model's config and fields, its ancestors' included, as its source gives them."""

import ast
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from parley_daemon.features.registry.index import Definition, FunctionNode, Index, Module, assigned, last_name
from parley_daemon.features.registry.literals import Evaluator
from parley_daemon.features.registry.names import snake_case

_KNOWN_BASES = ("BaseModel", "BaseSettings", "Generic", "ABC", "object")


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
    """A model's field. `options` has the known keywords of `Field()`. A converted field may take any value."""

    module: Module
    annotation: ast.expr
    accepted_names: list[str]
    options: dict[str, Any]
    is_required: bool
    is_converted: bool


class ModelSource:
    """A model as its source gives it. `is_plain` is false where only running it would tell which keys it takes."""

    def __init__(self, index: Index, model: Definition) -> None:
        self._index = index
        self._evaluator = Evaluator(index)
        lineage = index.lineage(model)
        classes = [each for each in reversed(lineage) if not isinstance(each, str)]
        self.is_plain = all(last_name(each) in _KNOWN_BASES for each in lineage if isinstance(each, str))
        self.config: dict[str, Any] = {}
        self._converted: set[str] = set()
        for cls in classes:
            self._read_config(cls)
            self._read_validators(cls)
        declared = {name: (cls.module, node) for cls in classes for name, node in _declarations(cls)}
        self.fields = [self._field(name, *place) for name, place in declared.items()]

    def _read_config(self, cls: Definition) -> None:
        for module, key, node in self._settings(cls):
            if key == "alias_generator":
                found = self._index.resolve(module, node)
                self.config[key] = _ALIAS_GENERATORS.get(last_name(found)) if isinstance(found, str) else None
                self.is_plain &= self.config[key] is not None
            else:
                self.is_plain &= bool(key)  # `**others`
                self.config |= self._evaluator.known(module, node, key)

    def _settings(self, cls: Definition) -> Iterator[tuple[Module, str, ast.expr]]:
        """From the class's own keywords, from `model_config`, and from an inner `class Config`."""
        yield from ((cls.module, each.arg or "", each.value) for each in getattr(cls.node, "keywords", ()))
        for statement in cls.body:
            if isinstance(statement, ast.ClassDef) and statement.name == "Config":
                yield from ((cls.module, *pair) for each in statement.body for pair in assigned(each).items())
            elif config := assigned(statement).get("model_config"):
                match self._index.resolve(cls.module, config):
                    case Definition(module, ast.Call(keywords=keywords)):
                        yield from ((module, each.arg or "", each.value) for each in keywords)
                    case Definition(module, ast.Dict(keys=keys, values=values)):
                        yield from (
                            (module, str(getattr(k, "value", "")), v) for k, v in zip(keys, values, strict=True)
                        )
                    case _:
                        self.is_plain = False

    def _read_validators(self, cls: Definition) -> None:
        self.is_plain &= not any(isinstance(node, FunctionNode) and node.name == "__init__" for node in cls.body)
        decorators = (each for node in cls.body if isinstance(node, FunctionNode) for each in node.decorator_list)
        for call in (each for each in decorators if isinstance(each, ast.Call)):
            options = self._evaluator.keywords(cls.module, call)
            if options.get("mode") in ("before", "wrap", "plain") or options.get("pre"):
                self._converted.update(str(each.value) for each in call.args if isinstance(each, ast.Constant))
                self.is_plain &= bool(call.args)  # else it is given the whole input

    def _field(self, name: str, module: Module, node: ast.AnnAssign) -> Field:
        extras = list(self._extras(module, node.annotation))
        default = _unless_ellipsis(node.value)
        given = set[str | None]()
        options = dict[str, Any]()
        for owner, call in (*extras, (module, node.value)):
            if isinstance(call, ast.Call) and last_name(self._index.resolve(owner, call.func)) == "Field":
                given.update(keyword.arg for keyword in call.keywords if _unless_ellipsis(keyword.value))
                options |= self._evaluator.keywords(owner, call)
                if call is node.value:
                    default = _unless_ellipsis(next(iter(call.args), None))
        options |= self._evaluator.known(module, default, "default")
        self.is_plain &= (given & {"alias", "validation_alias"}) <= options.keys()
        generator = self.config.get("alias_generator") or str
        alias = str(options.get("validation_alias") or options.get("alias") or generator(name))
        by_name = alias != name and (self.config.get("populate_by_name") or self.config.get("validate_by_name"))
        written = " ".join(map(ast.unparse, (node.annotation, *(extra for _, extra in extras))))
        return Field(
            module,
            node.annotation,
            accepted_names=[alias, name] if by_name else [alias],
            options=options,
            is_required=default is None and given.isdisjoint(("default", "default_factory")),
            is_converted=bool({name, "*"} & self._converted) or "Validator(" in written,
        )

    def _extras(self, module: Module, annotation: ast.expr) -> Iterator[tuple[Module, ast.expr]]:
        """What follows the type in `Annotated[...]`, be that written out or behind an alias."""
        match self._index.resolve(module, annotation):
            case Definition(owner, ast.Subscript(value=generic, slice=ast.Tuple(elts=[_, *extras]))):
                if last_name(self._index.resolve(owner, generic)) == "Annotated":
                    yield from ((owner, each) for each in extras)


def _unless_ellipsis(node: ast.expr | None) -> ast.expr | None:
    return None if isinstance(node, ast.Constant) and node.value is ... else node


def _declarations(cls: Definition) -> Iterator[tuple[str, ast.AnnAssign]]:
    for node in cls.body:
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            name = node.target.id
            if not name.startswith("_") and name != "model_config" and "ClassVar" not in ast.unparse(node.annotation):
                yield name, node
