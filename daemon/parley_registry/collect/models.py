"""Collects Pydantic models with their JSON Schema, from the source alone."""

from collections.abc import Iterator
from typing import Any

from parley_registry.collect.collector import BaseCollector
from parley_registry.collect.internal_args import model_name_of
from parley_registry.inputs import CollectorContext
from parley_registry.records import FoundModel, Place, Schema
from parley_registry.schema.annotations import TypeReader
from parley_registry.schema.json_schema import SchemaView, SchemaWriter
from parley_registry.source.classes import ClassKind, kind_of
from parley_registry.source.index import Definition, last_name


class PydanticModelsCollector(BaseCollector[FoundModel]):
    """Reads the models in the types files, and any that something refers to, by "module:Class"."""

    name = "models"

    def collect(self, ctx: CollectorContext) -> dict[str, FoundModel]:
        index = self.state.index
        self._types_files = set(map(str, ctx.types_files))
        self._published = SchemaWriter(index, TypeReader(index), SchemaView.PUBLISHED)
        self._accepted = SchemaWriter(index, TypeReader(index), SchemaView.ACCEPTED)
        parameters = [each for function in self.state.functions.values() for each in function.parameters.values()]
        keys = {key for each in parameters for key in (*each.models, each.item_model)}
        names = {name for tool in self.state.tools.values() for name in _named_models(tool.input_schema)}
        names.update(
            filter(None, (model_name_of(each) for tool in self.state.hidden.values() for each in tool.values()))
        )
        classes: dict[Definition, list[str]] = {
            each: []
            for each in index.classes()
            if each.module.path in self._types_files or each.key in keys or last_name(each) in names
        }
        for alias in sorted(names.difference(map(last_name, classes))):
            for each in index.definitions_named(alias, index.modules.values()):
                classes.setdefault(each, []).append(alias)
        return {
            each.key: self._describe(each, aliases)
            for each, aliases in classes.items()
            if kind_of(index, each) in (ClassKind.MODEL, ClassKind.ROOT_MODEL)
        }

    def validate(self, found: dict[str, FoundModel]) -> dict[str, FoundModel]:
        for key, model in found.items():
            if model.schema is None:
                self.report(model.place, f"{key} has no JSON Schema, so values are not checked against it", "warning")
        return found

    def _describe(self, model: Definition, aliases: list[str]) -> FoundModel:
        return FoundModel(
            place=Place(model.module.path, getattr(model.node, "lineno", 1)),
            name=last_name(model),
            module=model.module.name,
            lineage=[base.key for base in self.state.index.lineage(model) if not isinstance(base, str)],
            schema=self._published.of_class(model),
            accepts=self._accepted.of_class(model),
            is_in_types_file=model.module.path in self._types_files,
            aliases=aliases,
        )


class ModelLookup:
    """Finds the collected models by "module:Class", by name or by alias."""

    def __init__(self, models: dict[str, FoundModel]) -> None:
        self.by_key = models
        self._by_name: dict[str, list[str]] = {}
        for key, model in models.items():
            for name in (model.name, *model.aliases):
                self._by_name.setdefault(name, []).append(key)

    def named(self, name: str, expected: list[str]) -> list[str]:
        """Return the keys of the models called `name`.

        Of several, those in `expected` are preferred, and then those in a types file.
        """
        keys = self._by_name.get(name, [])
        return [k for k in keys if k in expected] or [k for k in keys if self.by_key[k].is_in_types_file] or keys

    def is_a(self, name: str, ancestor: str) -> bool:
        """Return whether the model `name` is `ancestor`, or derives from it."""
        lineages = (self.by_key[key].lineage for key in self._by_name.get(name, ()))
        return name == ancestor or any(base.partition(":")[2] == ancestor for lineage in lineages for base in lineage)

    def accepts(self, key: str) -> Schema:
        """Return the schema of what a model accepts.

        For one that only an import has shown, that is its published one.
        """
        model = self.by_key[key]
        return (model.schema or {}) if model.accepts is None else model.accepts


def _named_models(value: Any) -> Iterator[str]:
    """Yield each `baseModel` in a schema, at any depth."""
    if isinstance(value, dict) and isinstance(value.get("baseModel"), str):
        yield value["baseModel"]
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _named_models(child)
