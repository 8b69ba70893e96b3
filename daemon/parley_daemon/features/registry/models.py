"""Collects Pydantic models with their JSON Schema, from the source alone."""

from collections.abc import Iterator
from typing import Any

from parley_daemon.features.registry.annotations import is_model
from parley_daemon.features.registry.collector import BaseCollector, Metadata
from parley_daemon.features.registry.index import Definition, last_name
from parley_daemon.features.registry.inputs import CollectorContext
from parley_daemon.features.registry.internal_args import model_name_of
from parley_daemon.features.registry.json_schema import SchemaWriter


class PydanticModelsCollector(BaseCollector):
    """Reads the models.

    Gives `{"module:Class": {...}}` for the models in the types files, and for any that something refers to.
    """

    name = "models"

    def collect(self, ctx: CollectorContext) -> Metadata:
        index = self.run.index
        found = self.run.found
        files = set(map(str, ctx.types_files))
        self._published = SchemaWriter(index, accepted=False)
        self._accepted = SchemaWriter(index, accepted=True)
        parameters = [each for function in found["services"].values() for each in function["parameters"].values()]
        keys = {key for each in parameters for key in (*each["models"], each.get("item_model"))}
        names = {name for tool in found["tools"].values() for name in _named_models(tool["definition"])}
        hidden = (each["definition"] for tool in found["internal_args"].values() for each in tool.values())
        names.update(filter(None, map(model_name_of, hidden)))
        models: dict[Definition, list[str]] = {
            each: []
            for each in index.classes()
            if each.module.path in files or each.key in keys or last_name(each) in names
        }
        for alias in sorted(names.difference(map(last_name, models))):
            for each in index.called(alias, index.modules.values()):
                models.setdefault(each, []).append(alias)
        return {
            each.key: self._describe(each) | {"named": each.module.path in files, "aliases": aliases}
            for each, aliases in models.items()
            if is_model(index, each)
        }

    def validate(self, metadata: Metadata) -> bool:
        bad = [key for key, model in metadata.items() if not isinstance(model.get("schema"), dict)]
        for key in bad:
            self.report(metadata[key], f"{key} has no JSON Schema, so values are not checked against it", "warning")
            metadata[key]["schema"] = {}
        return not bad

    def _describe(self, model: Definition) -> Metadata:
        index = self.run.index
        return {
            "name": last_name(model),
            "module": model.module.name,
            "schema": self._published.of_model(model),
            "accepts": self._accepted.of_model(model),
            "lineage": [base.key for base in index.lineage(model) if not isinstance(base, str)],
            "file": model.module.path,
            "line": getattr(model.node, "lineno", 1),
        }


class Models:
    """What was collected, by key and by name."""

    def __init__(self, models: Metadata) -> None:
        self.by_key = models
        self._by_name: dict[str, list[str]] = {}
        for key, model in models.items():
            for name in (model["name"], *model.get("aliases", ())):
                self._by_name.setdefault(name, []).append(key)

    def named(self, name: str, expected: list[str]) -> list[str]:
        """Of several with one name: the signature's, or else the one in a types file."""
        keys = self._by_name.get(name, [])
        return [k for k in keys if k in expected] or [k for k in keys if self.by_key[k].get("named")] or keys

    def is_a(self, name: str, ancestor: str) -> bool:
        lineages = (self.by_key[key]["lineage"] for key in self._by_name.get(name, ()))
        return any(base.partition(":")[2] == ancestor for lineage in lineages for base in lineage)

    def accepts(self, key: str) -> dict[str, Any]:
        """Of a model that only an import has shown, there is just what it publishes."""
        return dict(self.by_key[key].get("accepts", self.by_key[key]["schema"]))


def _named_models(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("baseModel"), str):
        yield value["baseModel"]
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _named_models(child)
