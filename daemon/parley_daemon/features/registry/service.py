"""The registry as the daemon offers it. Collecting runs in a worker process, so that other requests go on."""

import asyncio
import dataclasses
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.features.registry.children import ChildFailed, projects_python, run_script
from parley_daemon.features.registry.generator import Generator
from parley_daemon.features.registry.request_paths import candidate_contexts, locate
from parley_daemon.system.environment import child_environment
from parley_daemon.system.processes.workers import Workers
from parley_daemon.system.tasks import uninterrupted
from parley_protocol.registry import Checked, Collected, Diagnostic, RegistryParams, Rendered, RenderParams
from parley_registry import project
from parley_registry.check.instances import BUILT_IN_TEMPLATE_STAGE
from parley_registry.generate.template import SERVER_TEMPLATE, variables_for
from parley_registry.inputs import CollectorContext
from parley_registry.project import Collection
from parley_registry.records import ImportFailure, ProbeResult
from parley_registry.source.sources import Sources, fingerprint

_MOST_PROJECTS = 6
_KEEP_SECONDS = 600  # in case a file changes while its size and times stay the same


class _ProjectCache:
    """The last result for one project, and the inputs that gave it. It is also the key of the project's worker."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.expires = time.monotonic() + _KEEP_SECONDS
        self.sources = Sources(digests_only=True)
        self.inputs: object = None
        self.collection: Collection | None = None


class Registry:
    """Answers `registry.context`, `registry.check` and `registry.render`."""

    def __init__(self, settings: SettingsFile, workers: Workers, runs: Path) -> None:
        self._settings = settings
        self._workers = workers
        self._runs = runs
        self._generator = Generator(runs, settings.home.cache)
        self._projects: dict[object, _ProjectCache] = {}

    async def context(self, caller: Caller, request: RegistryParams) -> Collected:
        return (await self._collect(caller, request)).collected

    async def check(self, caller: Caller, request: RegistryParams) -> Checked:
        collected = await self.context(caller, request)
        return Checked(
            ok=not _has_errors(collected.diagnostics),
            tools=len(collected.context.tools),
            diagnostics=collected.diagnostics,
            scan_dir=collected.scan_dir,
        )

    async def render(self, caller: Caller, request: RenderParams) -> Rendered:
        """Render a template for the project, and write the output if one is named.

        Nothing is rendered while the project has an error.
        """
        template = locate(caller, request.template) if request.template else SERVER_TEMPLATE
        output = locate(caller, request.output) if request.output else None
        if output and not request.check:
            caller.check_access("write")
        collection = await self._collect(caller, request)
        diagnostics = collection.collected.diagnostics
        if request.template:
            diagnostics = [each for each in diagnostics if each.collector != BUILT_IN_TEMPLATE_STAGE]
        if _has_errors(diagnostics):
            return Rendered("refused", "", diagnostics)
        variables = variables_for(collection.collected.context, collection.imports, output, request.variables)
        rendered = await self._generator.render(template, variables, request.timeout)
        rendered.diagnostics = [*diagnostics, *rendered.diagnostics]
        if output and rendered.state == "rendered":
            self._generator.write_output(rendered, output, check=request.check)
        return rendered

    async def _collect(self, caller: Caller, request: RegistryParams) -> Collection:
        candidates = candidate_contexts(caller, request)
        ctx = candidates[0] if len(candidates) == 1 else await self._choose_folder(caller, request, candidates)
        return await self._collect_from(caller, request, ctx)

    async def _choose_folder(
        self, caller: Caller, request: RegistryParams, candidates: list[CollectorContext]
    ) -> CollectorContext:
        """Return the candidate whose folder best matches the tools' functions. No code is imported to find that out."""
        mismatches = {}
        for ctx in candidates:
            collection = await self._collect_from(caller, request, dataclasses.replace(ctx, collect_mode="ast"))
            mismatches[ctx] = collection.mismatch
            if not any(collection.mismatch):
                break
        return min(mismatches, key=mismatches.__getitem__)

    async def _collect_from(self, caller: Caller, request: RegistryParams, ctx: CollectorContext) -> Collection:
        """Collect from one folder, or return the cached result if no input has changed."""
        extra_tools = self._settings.read().config.extra_tools
        if ctx.collect_mode != "ast":
            caller.check_unlimited("execute_code", extra_tools)
        cache = self._cache_of(ctx)
        async with cache.lock:
            sources, _ = await uninterrupted(asyncio.to_thread(cache.sources.snapshot, ctx))
            inputs = ctx, fingerprint(sources)
            # What an import gives may depend on anything at all, so only `ast` results are used again.
            if cache.collection and cache.inputs == inputs and ctx.collect_mode == "ast":
                return cache.collection._replace(collected=replace(cache.collection.collected, parsed=0))
            async with self._workers.lease(cache, keep_seconds=_KEEP_SECONDS) as worker:
                probed = ProbeResult()
                parsed = 0
                if ctx.collect_mode != "ast":
                    probe_request, parsed = await worker.call(project.probe_request, ctx)
                    probed = await self._probe(caller, request, ctx, probe_request)
                cache.collection = await worker.call(project.collect, ctx, probed)
            cache.collection.collected.parsed += parsed
            cache.inputs = inputs
            return cache.collection

    async def _probe(
        self, caller: Caller, request: RegistryParams, ctx: CollectorContext, probe_request: object
    ) -> ProbeResult:
        """Import the project in a child process, and return what that shows."""
        cwd = ctx.scan_dir
        env = child_environment(caller.env, env_vars={}, depth=caller.depth + 1, cwd=cwd)
        python = projects_python(request.python, cwd, env)
        try:
            result = await run_script(
                python, project.PROBE_SCRIPT, probe_request, runs=self._runs, cwd=cwd, env=env, timeout=request.timeout
            )
        except ChildFailed as failure:
            return ProbeResult(failures=[ImportFailure(ctx.place, f"importing the project {failure}")])
        return msgspec.convert(result, ProbeResult)

    def _cache_of(self, ctx: CollectorContext) -> _ProjectCache:
        """Return the project's cache, which is new if the old one has expired.

        The least recently used one is dropped.
        """
        key = ctx.tools_path, ctx.scan_dir
        cache = self._projects.pop(key, None)
        if cache is None or not ctx.cache_enabled or time.monotonic() > cache.expires:
            self._workers.discard(cache)
            cache = _ProjectCache()
        self._projects[key] = cache
        if len(self._projects) > _MOST_PROJECTS:
            self._workers.discard(self._projects.pop(next(iter(self._projects))))
        return cache


def _has_errors(diagnostics: list[Diagnostic]) -> bool:
    return any(each.severity == "error" for each in diagnostics)
