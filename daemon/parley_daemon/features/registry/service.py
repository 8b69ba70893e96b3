"""The registry as the daemon offers it. Collecting runs in a worker process, so that other requests go on."""

import asyncio
import dataclasses
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.features.registry.children import ChildFailed, ask_child, projects_python
from parley_daemon.features.registry.generator import Generator
from parley_daemon.features.registry.request_paths import locate, resolve
from parley_daemon.system.environment import child_environment
from parley_daemon.system.processes.workers import Workers
from parley_daemon.system.tasks import uninterrupted
from parley_protocol.registry import Checked, Collected, Diagnostic, RegistryParams, Rendered, RenderParams
from parley_registry import project
from parley_registry.check.instances import BUILT_IN_TEMPLATE
from parley_registry.generate.template import BUILT_IN, variables_for
from parley_registry.inputs import CollectorContext
from parley_registry.project import Collection
from parley_registry.records import Failure, Probed
from parley_registry.source.sources import Sources, fingerprint

_MOST_PROJECTS = 6
_KEEP_SECONDS = 600  # a backstop, for a change that leaves no trace in a file's stamp


class _ProjectCache:
    """The last result for one project, and the state of its inputs then. It is also the key of its worker."""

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
            _is_sound(collected.diagnostics), len(collected.context.tools), collected.diagnostics, collected.scan_dir
        )

    async def render(self, caller: Caller, request: RenderParams) -> Rendered:
        template = locate(caller, request.template) if request.template else BUILT_IN
        output = locate(caller, request.output) if request.output else None
        if output and not request.check:
            caller.check_access("write")
        collection = await self._collect(caller, request)
        diagnostics = collection.collected.diagnostics
        if request.template:
            diagnostics = [each for each in diagnostics if each.collector != BUILT_IN_TEMPLATE]
        if not _is_sound(diagnostics):
            return Rendered("refused", "", diagnostics)
        variables = variables_for(collection.collected.context, collection.imports, output, request.variables)
        rendered = await self._generator.render(template, variables, request.timeout)
        rendered.diagnostics = [*diagnostics, *rendered.diagnostics]
        if output and rendered.state == "rendered":
            self._generator.deliver(rendered, output, check=request.check)
        return rendered

    async def _collect(self, caller: Caller, request: RegistryParams) -> Collection:
        candidates = resolve(caller, request)
        ctx = candidates[0] if len(candidates) == 1 else await self._likeliest(caller, request, candidates)
        return await self._collect_from(caller, request, ctx)

    async def _likeliest(
        self, caller: Caller, request: RegistryParams, candidates: list[CollectorContext]
    ) -> CollectorContext:
        """The first whose folder has the tools' functions. No code is imported to find that out."""
        doubts = {}
        for ctx in candidates:
            collection = await self._collect_from(caller, request, dataclasses.replace(ctx, collect_mode="ast"))
            doubts[ctx] = collection.doubt
            if not any(collection.doubt):
                break
        return min(doubts, key=doubts.__getitem__)

    async def _collect_from(self, caller: Caller, request: RegistryParams, ctx: CollectorContext) -> Collection:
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
                probed = Probed()
                parsed = 0
                if ctx.collect_mode != "ast":
                    question, parsed = await worker.call(project.probe_request, ctx)
                    probed = await self._probe(caller, request, ctx, question)
                cache.collection = await worker.call(project.collect, ctx, probed)
            cache.collection.collected.parsed += parsed
            cache.inputs = inputs
            return cache.collection

    async def _probe(self, caller: Caller, request: RegistryParams, ctx: CollectorContext, question: object) -> Probed:
        cwd = ctx.scan_dir
        env = child_environment(caller.env, {}, caller.depth + 1, cwd)
        python = projects_python(request.python, cwd, env)
        try:
            result = await ask_child(
                python, project.PROBE_SCRIPT, question, runs=self._runs, cwd=cwd, env=env, timeout=request.timeout
            )
        except ChildFailed as failure:
            return Probed(failures=[Failure(ctx.place, f"importing the project {failure}")])
        return msgspec.convert(result, Probed)

    def _cache_of(self, ctx: CollectorContext) -> _ProjectCache:
        key = ctx.tools_path, ctx.scan_dir
        cache = self._projects.pop(key, None)
        if cache is None or not ctx.cache_enabled or time.monotonic() > cache.expires:
            self._workers.discard(cache)
            cache = _ProjectCache()
        self._projects[key] = cache
        if len(self._projects) > _MOST_PROJECTS:
            self._workers.discard(self._projects.pop(next(iter(self._projects))))
        return cache


def _is_sound(diagnostics: list[Diagnostic]) -> bool:
    return all(each.severity != "error" for each in diagnostics)
