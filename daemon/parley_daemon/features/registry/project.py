"""Runs the collectors in order. This module works in a worker process that serves one project."""

import contextlib
import gc
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from parley_daemon.features.registry.analyzer import ToolAnalyzerCollector
from parley_daemon.features.registry.binding import wanted_names
from parley_daemon.features.registry.collector import BaseCollector, Metadata, Run
from parley_daemon.features.registry.imports import Imports, plan_imports
from parley_daemon.features.registry.index import Index
from parley_daemon.features.registry.inputs import CollectorContext
from parley_daemon.features.registry.internal_args import InternalArgsCollector
from parley_daemon.features.registry.models import PydanticModelsCollector
from parley_daemon.features.registry.services import ServiceScannerCollector
from parley_daemon.features.registry.sources import Sources, Unreadable
from parley_daemon.features.registry.tools import ToolDefinitionsCollector, located
from parley_protocol.registry import Collected

_MANY_FILES = 100


class Collection(NamedTuple):
    """What was collected, and how a generated server is to import the project."""

    collected: Collected
    imports: Imports


def probe_request(ctx: CollectorContext) -> tuple[dict[str, Any], int]:
    """What `probe.py` needs in order to import the project, and how many files had to be parsed to say so."""
    run, parsed = _begin(ctx)
    names, folders = plan_imports(run.index)
    request = {
        "tools": str(ctx.tools_path),
        "types": list(map(str, ctx.types_files)),
        "wanted": sorted(wanted_names(_read_tools(ctx, ToolDefinitionsCollector(run)))),
        "modules": {name: (spelt, run.index.modules[name].path) for name, spelt in names.items()},
        "path": [*folders, str(ctx.tools_path.parent)],
    }
    return request, parsed


def collect(ctx: CollectorContext, probed: dict[str, Any] | None) -> Collection:
    """`probed` is the result of `probe.py`, in the modes that import the project."""
    run, parsed = _begin(ctx)
    _run_collectors(ctx, run, probed)
    files = sum(source.exists for source in run.sources.values())
    collected = Collected(run.found["analyzer"]["context"], sorted(set(run.diagnostics)), files, parsed)
    return Collection(collected, plan_imports(run.index))


@cache
def _sources() -> Sources:
    """Kept for as long as the worker lives, so that only a file that has changed is parsed again."""
    return Sources()


def _begin(ctx: CollectorContext) -> tuple[Run, int]:
    sources, parsed = _sources().snapshot(ctx)
    with _no_cycle_collection() if parsed > _MANY_FILES else contextlib.nullcontext():
        index = Index(ctx, sources)
    return Run(sources, index, prefers_imported=ctx.collect_mode == "runtime"), parsed


@contextlib.contextmanager
def _no_cycle_collection() -> Iterator[None]:
    """Syntax trees have no cycles, and walking millions of nodes in search of one takes as long as parsing them."""
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # or the first collection afterwards would take that long
        gc.enable()


def _read_tools(ctx: CollectorContext, tools: ToolDefinitionsCollector) -> Metadata:
    read = {} if tools.run.prefers_imported and ctx.tools_path.suffix == ".py" else tools.collect_with_fallback(ctx)
    tools.validate(read)
    return read


def _run_collectors(ctx: CollectorContext, run: Run, probed: dict[str, Any] | None) -> None:
    tools = ToolDefinitionsCollector(run)
    read = _read_tools(ctx, tools)
    imported = {} if probed is None else _read_probe(ctx, tools, probed)
    run.found["tools"] = tools.merge(read, imported.get("tools", {}))
    run.found["tools"] = dict.fromkeys(imported.get("tools", ())) | run.found["tools"]  # in the file's own order

    collector: BaseCollector
    for kind in (InternalArgsCollector, ServiceScannerCollector, PydanticModelsCollector, ToolAnalyzerCollector):
        collector = kind(run)
        # An import does not show everything either, such as a decorator that leaves no trace.
        read = collector.collect_with_fallback(ctx)
        live = imported.get(collector.name, {})
        run.found[collector.name] = collector.merge(live, read) if run.prefers_imported else collector.merge(read, live)
        collector.validate(run.found[collector.name])


def _read_probe(ctx: CollectorContext, tools: ToolDefinitionsCollector, result: dict[str, Any]) -> dict[str, Metadata]:
    source = tools.run.sources[str(ctx.tools_path)]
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
