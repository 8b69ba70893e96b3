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
from parley_registry.collect.collector import CollectionState
from parley_registry.collect.derived import DerivedToolsCollector
from parley_registry.collect.internal_args import InternalArgsCollector
from parley_registry.collect.models import PydanticModelsCollector
from parley_registry.collect.services import ServiceScannerCollector
from parley_registry.collect.tools import ToolDefinitionsCollector
from parley_registry.generate.imports import ImportPlan, plan_imports
from parley_registry.inputs import CollectorContext
from parley_registry.records import ProbeResult
from parley_registry.source.index import Index
from parley_registry.source.sources import Sources

PROBE_SCRIPT = Path(__file__).parent / "collect/probe.py"

_MANY_FILES = 100


class FolderMismatch(NamedTuple):
    """The signs that the scanned folder is not the one with the services. Of several folders, the lowest is chosen."""

    unbound_tools: int
    unmarked_functions: int
    has_no_marked_function: bool


class Collection(NamedTuple):
    """What was collected, how a generated server is to import the project, and how badly the folder matched."""

    collected: Collected
    imports: ImportPlan
    mismatch: FolderMismatch


class ProbeRequest(Struct):
    """What `probe.py` needs in order to import the project. `modules` has each one's import name and path."""

    tools: str
    types: list[str]
    wanted: list[str]
    modules: dict[str, tuple[str, str]]
    path: list[str]


def probe_request(ctx: CollectorContext) -> tuple[ProbeRequest, int]:
    """Return what to ask of `probe.py`, and the number of files that had to be parsed for that."""
    state, parsed = _load_sources(ctx)
    names, folders = plan_imports(state.index)
    request = ProbeRequest(
        tools=str(ctx.tools_path or ""),
        types=list(map(str, ctx.types_files)),
        wanted=sorted(wanted_names(ToolDefinitionsCollector(state).collect_with_fallback(ctx))),
        modules={name: (spelt, state.index.modules[name].path) for name, spelt in names.items()},
        path=[*folders, str(ctx.tools_path.parent if ctx.tools_path else ctx.scan_dir)],
    )
    return request, parsed


def collect(ctx: CollectorContext, probed: ProbeResult) -> Collection:
    """Collect and check the project's tools. `probed` is empty in the `ast` mode, which imports nothing."""
    state, parsed = _load_sources(ctx)
    _run_collectors(ctx, state, probed)
    analyzer = ToolAnalyzer(ctx, state)
    try:
        context = analyzer.analyze()
    except RecursionError:
        state.report("analyzer", ctx.place, "something is nested too deeply to follow")
        context = JinjaContext(state.server_name)
    files = sum(source.exists for source in state.sources.values())
    collected = Collected(
        context=context,
        diagnostics=sorted(set(state.diagnostics)),
        files=files,
        parsed=parsed,
        scan_dir=str(ctx.scan_dir),
    )
    mismatch = FolderMismatch(
        unbound_tools=len(state.tools) - len(analyzer.bound),
        unmarked_functions=sum(each.marker is None for each in analyzer.bound.values()),
        has_no_marked_function=all(each.marker is None for each in state.functions.values()),
    )
    return Collection(collected, plan_imports(state.index), mismatch)


@cache
def _sources() -> Sources:
    """Return this worker's cache of files, which lets it parse only those that have changed."""
    return Sources()


def _load_sources(ctx: CollectorContext) -> tuple[CollectionState, int]:
    """Read and index the project. Return a new state, and the number of files that had to be parsed."""
    sources, parsed = _sources().snapshot(ctx)
    with _no_cycle_collection() if parsed > _MANY_FILES else contextlib.nullcontext():
        index = Index(ctx, sources)
    return CollectionState(sources, index, prefers_imported=ctx.collect_mode == "runtime"), parsed


@contextlib.contextmanager
def _no_cycle_collection() -> Iterator[None]:
    """Turn the cycle collector off for the block.

    Syntax trees have no cycles, and walking millions of nodes in search of one takes as long as parsing them.
    """
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # or the first collection afterwards would take that long
        gc.enable()


def _run_collectors(ctx: CollectorContext, state: CollectionState, probed: ProbeResult) -> None:
    for failure in probed.failures:
        state.report(
            "tools", failure.place, failure.message, "error" if failure.place.file == ctx.place.file else "warning"
        )
    state.tools = ToolDefinitionsCollector(state).with_imported(ctx, probed.tools)
    state.functions = ServiceScannerCollector(state).gather(ctx, probed.functions)
    state.server_name = ctx.server_name or _server_name(ctx, state)
    if ctx.tools_path is None:
        state.tools = DerivedToolsCollector(state).gather(ctx, {})
    state.hidden = InternalArgsCollector(state).gather(ctx, {})
    state.models = PydanticModelsCollector(state).gather(ctx, probed.models)


def _server_name(ctx: CollectorContext, state: CollectionState) -> str:
    """Return the server name that the decorators give, or else the scanned folder's name."""
    names = sorted({each.marker.server_name or "" for each in state.functions.values() if each.marker} - {""})
    if len(names) > 1:
        message = (
            f"the functions here are marked for several servers: {', '.join(names)}. Choose one with --server-name"
        )
        state.report("tools", ctx.place, message)
    return names[0] if names else ctx.scan_dir.name
