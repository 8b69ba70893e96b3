"""The registry as the daemon offers it. Collecting runs in a worker process, so that other requests go on."""

import asyncio
import time
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.features.registry import generator, project
from parley_daemon.features.registry.analyzer import BUILT_IN_TEMPLATE
from parley_daemon.features.registry.children import ChildFailed, ask_child, projects_python
from parley_daemon.features.registry.inputs import CollectorContext, locate, resolve
from parley_daemon.features.registry.project import Collection
from parley_daemon.features.registry.sources import Sources, fingerprint
from parley_daemon.system.environment import child_environment
from parley_daemon.system.tasks import uninterrupted
from parley_daemon.system.workers import Workers
from parley_protocol.registry import Checked, Collected, RegistryParams, Rendered, RenderParams

_MOST_PROJECTS = 4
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
        self._generator = generator.Generator(runs, settings.home.cache)
        self._projects: dict[object, _ProjectCache] = {}

    async def context(self, caller: Caller, request: RegistryParams) -> Collected:
        return (await self._collect(caller, request)).collected

    async def check(self, caller: Caller, request: RegistryParams) -> Checked:
        collected = await self.context(caller, request)
        return Checked(_is_sound(collected), len(collected.context.tools), collected.diagnostics)

    async def render(self, caller: Caller, request: RenderParams) -> Rendered:
        template = locate(caller, request.template) if request.template else generator.BUILT_IN
        output = locate(caller, request.output) if request.output else None
        if output and not request.check:
            caller.check_access("write")
        collected, imports = await self._collect(caller, request)
        cannot_construct = any(each.collector == BUILT_IN_TEMPLATE for each in collected.diagnostics)
        if not _is_sound(collected) or (cannot_construct and not request.template):
            return Rendered("refused", "", collected.diagnostics)
        rendered = await self._generator.render(collected.context, imports, template, output, request.timeout)
        rendered.diagnostics = [*collected.diagnostics, *rendered.diagnostics]
        if output and rendered.state == "rendered":
            self._generator.deliver(rendered, output, check=request.check)
        return rendered

    async def _collect(self, caller: Caller, request: RegistryParams) -> Collection:
        ctx = resolve(caller, request)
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
                probed = None
                parsed = 0
                if ctx.collect_mode != "ast":
                    question, parsed = await worker.call(project.probe_request, ctx)
                    probed = await self._probe(caller, request, ctx, question)
                cache.collection = await worker.call(project.collect, ctx, probed)
            cache.collection.collected.parsed += parsed
            cache.inputs = inputs
            return cache.collection

    async def _probe(self, caller: Caller, request: RegistryParams, ctx: CollectorContext, question: object) -> Any:
        cwd = ctx.scan_dir or ctx.tools_path.parent
        env = child_environment(caller.env, {}, caller.depth + 1, cwd)
        python = projects_python(request.python, cwd, env)
        try:
            return await ask_child(
                python, "probe.py", question, runs=self._runs, cwd=cwd, env=env, timeout=request.timeout
            )
        except ChildFailed as failure:
            message = f"importing the project {failure}"
            return {"failures": [{"file": str(ctx.tools_path), "line": 1, "message": message}]}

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


def _is_sound(collected: Collected) -> bool:
    return all(each.severity != "error" for each in collected.diagnostics)
