"""One project's registry: runs the collectors in order, and keeps the result until an input changes."""

import contextlib
import gc
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from parley_daemon.registry.analyzer import ToolAnalyzerCollector
from parley_daemon.registry.binding import wanted_names
from parley_daemon.registry.collector import BaseCollector, Metadata, Run
from parley_daemon.registry.imports import plan_imports
from parley_daemon.registry.index import Index
from parley_daemon.registry.inputs import CollectorContext
from parley_daemon.registry.internal_args import InternalArgsCollector
from parley_daemon.registry.models import PydanticModelsCollector
from parley_daemon.registry.services import ServiceScannerCollector
from parley_daemon.registry.sources import Sources, Unreadable
from parley_daemon.registry.tools import ToolDefinitionsCollector, located
from parley_protocol.registry import Collected

TTL_SECONDS = 600  # a backstop, for a change that leaves no trace in a file's stamp
_MANY_FILES = 100

Importer = Callable[[dict[str, Any]], dict[str, Any]]
"""Takes a request for `probe.py`, and gives its result."""


class _Cached(NamedTuple):
    fingerprint: object
    collected: Collected
    modules: Index


class Project:
    """Not for two threads at once."""

    def __init__(self) -> None:
        self._sources = Sources()
        self._cached: _Cached | None = None

    def collect(self, ctx: CollectorContext, importer: Importer) -> tuple[Collected, Index]:
        sources, parsed = self._sources.snapshot(ctx)
        fingerprint = ctx, [(path, source.digest, source.exists) for path, source in sources.items()]
        # What an import gives may depend on anything at all, so only `ast` results are kept.
        if ctx.collect_mode != "ast" or self._cached is None or self._cached.fingerprint != fingerprint:
            with _no_cycle_collection() if parsed > _MANY_FILES else contextlib.nullcontext():
                run = Run(sources, Index(ctx, sources), prefers_imported=ctx.collect_mode == "runtime")
            _run_collectors(ctx, run, importer)
            collected = Collected(run.found["analyzer"]["context"], sorted(set(run.diagnostics)), 0, 0)
            self._cached = _Cached(fingerprint, collected, run.index)
        _, collected, index = self._cached
        files = sum(source.exists for source in sources.values())
        return Collected(collected.context, collected.diagnostics, files, parsed), index


@contextlib.contextmanager
def _no_cycle_collection() -> Iterator[None]:
    """Syntax trees have no cycles, and walking millions of nodes in search of one takes as long as parsing them."""
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # or the first collection afterwards would stop the daemon for that long
        gc.enable()


def _run_collectors(ctx: CollectorContext, run: Run, importer: Importer) -> None:
    tools = ToolDefinitionsCollector(run)
    read = {} if run.prefers_imported and ctx.tools_path.suffix == ".py" else tools.collect_with_fallback(ctx)
    tools.validate(read)
    imported = {} if ctx.collect_mode == "ast" else _import(ctx, tools, read, importer)
    run.found["tools"] = tools.merge(read, imported.get("tools", {}))
    run.found["tools"] = dict.fromkeys(imported.get("tools", ())) | run.found["tools"]  # in the file's own order

    collector: BaseCollector
    for kind in (InternalArgsCollector, ServiceScannerCollector, PydanticModelsCollector, ToolAnalyzerCollector):
        collector = kind(run)
        # An import does not show everything either, such as a decorator that leaves no trace.
        read, live = collector.collect_with_fallback(ctx), imported.get(collector.name, {})
        run.found[collector.name] = collector.merge(live, read) if run.prefers_imported else collector.merge(read, live)
        collector.validate(run.found[collector.name])


def _import(
    ctx: CollectorContext, tools: ToolDefinitionsCollector, read: Metadata, importer: Importer
) -> dict[str, Metadata]:
    index, source = tools.run.index, tools.run.sources[str(ctx.tools_path)]
    names, folders = plan_imports(index)
    result = importer(
        {
            "tools": source.path,
            "types": list(map(str, ctx.types_files)),
            "wanted": sorted(wanted_names(read)),
            "modules": {name: (spelt, index.modules[name].path) for name, spelt in names.items()},
            "path": [*folders, str(ctx.tools_path.parent)],
        }
    )
    for failure in result["failures"]:
        tools.report(failure, failure["message"], "error" if failure["file"] == source.path else "warning")
    found: dict[str, Metadata] = {key: result[key] for key in ("services", "models") if key in result}
    try:
        if result.get("tools") is not None:
            found["tools"] = tools.by_name(source, located(source, result["tools"]))
            tools.validate(found["tools"])
    except Unreadable as error:
        tools.report({"file": error.path, "line": error.line}, str(error))
    return found
