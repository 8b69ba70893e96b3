"""The state that the stages of a collection share, and the base class of the collectors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar

from parley_protocol.registry import Diagnostic
from parley_registry.collect.merging import RecordMerger
from parley_registry.inputs import CollectorContext
from parley_registry.records import FoundModel, Function, Place, Preset, Severity, ToolDefinition
from parley_registry.source.index import Index
from parley_registry.source.sources import Source, Unreadable

T = TypeVar("T")


@dataclass
class CollectionState:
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
        """Add a diagnostic. `stage` is what its `collector` field shows."""
        self.diagnostics.append(Diagnostic(place.file, place.line, severity, message[:1000], stage))


class BaseCollector(ABC, Generic[T]):
    """One stage of a collection. It reads the inputs and what earlier stages found, and reports problems."""

    name: ClassVar[str]

    def __init__(self, state: CollectionState) -> None:
        self.state = state

    @abstractmethod
    def collect(self, ctx: CollectorContext) -> dict[str, T]: ...

    def validate(self, found: dict[str, T]) -> dict[str, T]:
        """Report each entry that is unusable, and return the others."""
        return found

    def collect_with_fallback(self, ctx: CollectorContext) -> dict[str, T]:
        """Return what `collect` finds. If a file cannot be read, report that, and return nothing."""
        try:
            return self.collect(ctx)
        except Unreadable as error:
            self.report(error.place, str(error))
        except RecursionError:
            self.report(ctx.place, "something is nested too deeply to follow")
        return {}

    def gather(self, ctx: CollectorContext, imported: dict[str, T]) -> dict[str, T]:
        """Collect from the source, merge that with what an import has shown, and validate the result.

        The source is read in every mode, since an import does not show a decorator that leaves no trace.
        """
        read = self.collect_with_fallback(ctx)
        return self.validate(self.merge(read, imported, prefer_imported=self.state.prefers_imported))

    def merge(self, read: dict[str, T], imported: dict[str, T], *, prefer_imported: bool) -> dict[str, T]:
        """Merge entries from the source with those from an import, and warn where they disagree."""
        merge = RecordMerger(
            lambda place, message: self.report(place, message, "warning"), prefer_imported=prefer_imported
        )
        return merge.entries(read, imported)

    def report(self, place: Place, message: str, severity: Severity = "error") -> None:
        self.state.report(self.name, place, message, severity)
