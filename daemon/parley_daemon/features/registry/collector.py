"""What the five collectors have in common: collect, validate, merge, and a fallback that is never silent."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from parley_daemon.features.registry.index import Index
from parley_daemon.features.registry.inputs import CollectorContext
from parley_daemon.features.registry.sources import Source, Unreadable
from parley_protocol.registry import Diagnostic

Severity = Literal["error", "warning"]

Metadata = dict[str, Any]
"""Plain data, so that what is read and what is imported can be merged. Each entry has its `file` and `line`."""

# Where the source and the live object differ in these, it is only in how they put it.
_DESCRIPTIVE = ("file", "line", "type", "schema", "models", "lineage")


@dataclass
class Run:
    """One collection: its inputs, what the earlier collectors found, and all that went wrong."""

    sources: dict[str, Source]
    index: Index
    prefers_imported: bool
    found: dict[str, Metadata] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)


class BaseCollector(ABC):
    """One stage of a collection. It reads the inputs and what earlier stages found, and reports problems."""

    name: ClassVar[str]

    def __init__(self, run: Run) -> None:
        self.run = run

    @abstractmethod
    def collect(self, ctx: CollectorContext) -> Metadata: ...

    @abstractmethod
    def validate(self, metadata: Metadata) -> bool:
        """Reports each entry that is unusable, and takes it out."""

    def collect_minimal(self, ctx: CollectorContext) -> Metadata:
        return {}

    def collect_with_fallback(self, ctx: CollectorContext) -> Metadata:
        try:
            return self.collect(ctx)
        except Unreadable as error:
            self.report({"file": error.path, "line": error.line}, str(error))
        except RecursionError:
            self.report({"file": str(ctx.tools_path), "line": 1}, "something is nested too deeply to follow")
        return self.collect_minimal(ctx)

    def merge(self, existing: Metadata, new: Metadata, place: Metadata | None = None, path: str = "") -> Metadata:
        """Deep. `new` only fills what `existing` lacks, and where they disagree that is reported."""
        merged = dict(existing)
        if place is None and {"file", "line"} <= existing.keys():
            place = existing
        for key, value in new.items():
            is_ours = "definition/" not in path and not path.endswith("parameters/")  # and not a name of the user's
            is_descriptive = is_ours and key in _DESCRIPTIVE
            if key not in existing or (is_descriptive and not existing[key]):
                merged[key] = value
            elif is_ours and key == "decorator":
                merged[key] = {**(value or {}), **(existing[key] or {})} or None
            elif isinstance(existing[key], dict) and isinstance(value, dict) and not is_descriptive:
                merged[key] = self.merge(existing[key], value, place, f"{path}{key}/")
            elif existing[key] != value and place and not is_descriptive:
                self.report(place, self._disagreement(f"{path}{key}", existing[key], value), "warning")
        return merged

    def _disagreement(self, where: str, first: Any, second: Any) -> str:
        read, imported = (second, first) if self.run.prefers_imported else (first, second)
        return f"{where} is {read!r} in the source, but {imported!r} when imported"

    def report(self, place: Metadata, message: str, severity: Severity = "error") -> None:
        self.run.diagnostics.append(Diagnostic(place["file"], place["line"], severity, message[:1000], self.name))
