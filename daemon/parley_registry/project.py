"""Runs the collectors in order. This module works in a worker process that serves one project."""

import contextlib
import gc
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from parley_protocol.registry import Collected, JinjaContext
from parley_registry.check.analyzer import ToolAnalyzer
from parley_registry.collect.binding import wanted_names
from parley_registry.collect.collector import Run
from parley_registry.collect.derived import DerivedToolsCollector
from parley_registry.collect.internal_args import InternalArgsCollector
from parley_registry.collect.models import PydanticModelsCollector
from parley_registry.collect.services import ServiceScannerCollector
from parley_registry.collect.tools import ToolDefinitionsCollector
from parley_registry.generate.imports import Imports, plan_imports
from parley_registry.inputs import CollectorContext
from parley_registry.records import Probed
from parley_registry.source.index import Index
from parley_registry.source.sources import Sources

PROBE_SCRIPT = Path(__file__).parent / "collect/probe.py"

_MANY_FILES = 100


class Doubt(NamedTuple):
    """What speaks against the scanned folder's being the one with the services. The least is best."""

    unbound_tools: int
    unmarked_functions: int
    has_no_marks: bool


class Collection(NamedTuple):
    """What was collected, and how a generated server is to import the project."""

    collected: Collected
    imports: Imports
    doubt: Doubt


class ProbeRequest(Struct):
    """What `probe.py` needs in order to import the project. `modules` has each one's import name and path."""

    tools: str
    types: list[str]
    wanted: list[str]
    modules: dict[str, tuple[str, str]]
    path: list[str]


def probe_request(ctx: CollectorContext) -> tuple[ProbeRequest, int]:
    """With the number of files that had to be parsed for it."""
    run, parsed = _begin(ctx)
    names, folders = plan_imports(run.index)
    request = ProbeRequest(
        tools=str(ctx.tools_path or ""),
        types=list(map(str, ctx.types_files)),
        wanted=sorted(wanted_names(ToolDefinitionsCollector(run).collect_with_fallback(ctx))),
        modules={name: (spelt, run.index.modules[name].path) for name, spelt in names.items()},
        path=[*folders, str(ctx.tools_path.parent if ctx.tools_path else ctx.scan_dir)],
    )
    return request, parsed


def collect(ctx: CollectorContext, probed: Probed) -> Collection:
    """`probed` is empty in the mode that imports nothing."""
    run, parsed = _begin(ctx)
    _run_collectors(ctx, run, probed)
    analyzer = ToolAnalyzer(ctx, run)
    try:
        context = analyzer.analyze()
    except RecursionError:
        run.report("analyzer", ctx.place, "something is nested too deeply to follow")
        context = JinjaContext(run.server_name)
    files = sum(source.exists for source in run.sources.values())
    collected = Collected(context, sorted(set(run.diagnostics)), files, parsed, str(ctx.scan_dir))
    doubt = Doubt(
        unbound_tools=len(run.tools) - len(analyzer.bound),
        unmarked_functions=sum(each.marker is None for each in analyzer.bound.values()),
        has_no_marks=all(each.marker is None for each in run.functions.values()),
    )
    return Collection(collected, plan_imports(run.index), doubt)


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


def _run_collectors(ctx: CollectorContext, run: Run, probed: Probed) -> None:
    for failure in probed.failures:
        run.report(
            "tools", failure.place, failure.message, "error" if failure.place.file == ctx.place.file else "warning"
        )
    run.tools = ToolDefinitionsCollector(run).with_imported(ctx, probed.tools)
    run.functions = ServiceScannerCollector(run).gather(ctx, probed.functions)
    run.server_name = ctx.server_name or _server_name(ctx, run)
    if ctx.tools_path is None:
        run.tools = DerivedToolsCollector(run).gather(ctx, {})
    run.hidden = InternalArgsCollector(run).gather(ctx, {})
    run.models = PydanticModelsCollector(run).gather(ctx, probed.models)


def _server_name(ctx: CollectorContext, run: Run) -> str:
    """The one that the decorators give, or else the folder's."""
    names = sorted({each.marker.server_name or "" for each in run.functions.values() if each.marker} - {""})
    if len(names) > 1:
        message = (
            f"the functions here are marked for several servers: {', '.join(names)}. Choose one with --server-name"
        )
        run.report("tools", ctx.place, message)
    return names[0] if names else ctx.scan_dir.name
