"""What the collectors have in common: collect, merge, validate, and a fallback that is never silent."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar

from parley_protocol.registry import Diagnostic
from parley_registry.collect.merging import Merge
from parley_registry.inputs import CollectorContext
from parley_registry.records import FoundModel, Function, Place, Preset, Severity, ToolDefinition
from parley_registry.source.index import Index
from parley_registry.source.sources import Source, Unreadable

T = TypeVar("T")


@dataclass
class Run:
    """One collection: its inputs, what the earlier collectors found, and all that went wrong."""

    sources: dict[str, Source]
    index: Index
    prefers_imported: bool
    server_name: str = ""
    tools: dict[str, ToolDefinition] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    hidden: dict[str, dict[str, Preset]] = field(default_factory=dict)
    models: dict[str, FoundModel] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)

    def report(self, stage: str, place: Place, message: str, severity: Severity = "error") -> None:
        self.diagnostics.append(Diagnostic(place.file, place.line, severity, message[:1000], stage))


class BaseCollector(ABC, Generic[T]):
    """One stage of a collection. It reads the inputs and what earlier stages found, and reports problems."""

    name: ClassVar[str]

    def __init__(self, run: Run) -> None:
        self.run = run

    @abstractmethod
    def collect(self, ctx: CollectorContext) -> dict[str, T]: ...

    def validate(self, found: dict[str, T]) -> dict[str, T]:
        """Reports each entry that is unusable, and leaves it out."""
        return found

    def collect_with_fallback(self, ctx: CollectorContext) -> dict[str, T]:
        try:
            return self.collect(ctx)
        except Unreadable as error:
            self.report(error.place, str(error))
        except RecursionError:
            self.report(ctx.place, "something is nested too deeply to follow")
        return {}

    def gather(self, ctx: CollectorContext, imported: dict[str, T]) -> dict[str, T]:
        """The source is read in any mode, since an import does not show a decorator that leaves no trace."""
        read = self.collect_with_fallback(ctx)
        return self.validate(self.merge(read, imported, prefer_imported=self.run.prefers_imported))

    def merge(self, read: dict[str, T], imported: dict[str, T], *, prefer_imported: bool) -> dict[str, T]:
        merge = Merge(lambda place, message: self.report(place, message, "warning"), prefer_imported=prefer_imported)
        return merge.entries(read, imported)

    def report(self, place: Place, message: str, severity: Severity = "error") -> None:
        self.run.report(self.name, place, message, severity)
