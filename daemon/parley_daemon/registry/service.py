"""The registry as the daemon offers it. Collecting runs in a thread of its own, so that other requests go on."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from parley_daemon.caller import Caller
from parley_daemon.environment import child_environment
from parley_daemon.registry import generator
from parley_daemon.registry.analyzer import BUILT_IN_TEMPLATE
from parley_daemon.registry.children import ChildFailed, ask_child, projects_python
from parley_daemon.registry.index import Index
from parley_daemon.registry.inputs import CollectorContext, locate, resolve
from parley_daemon.registry.project import TTL_SECONDS, Project
from parley_daemon.settings import SettingsFile
from parley_protocol.home import Home
from parley_protocol.registry import Checked, Collected, RegistryParams, Rendered, RenderParams

_MOST_PROJECTS = 4


class Registry:
    def __init__(self, home: Home, settings: SettingsFile, runs: Path) -> None:
        self._settings = settings
        self._runs = runs
        self._generator = generator.Generator(runs, home.cache)
        self._projects: dict[object, tuple[Project, ThreadPoolExecutor]] = {}

    async def context(self, caller: Caller, request: RegistryParams) -> Collected:
        return (await self._collect(caller, request))[0]

    async def check(self, caller: Caller, request: RegistryParams) -> Checked:
        collected = await self.context(caller, request)
        return Checked(_is_sound(collected), len(collected.context.tools), collected.diagnostics)

    async def render(self, caller: Caller, request: RenderParams) -> Rendered:
        template = locate(caller, request.template) if request.template else generator.BUILT_IN
        output = locate(caller, request.output) if request.output else None
        if output and not request.check:
            caller.check_access("write")
        collected, index = await self._collect(caller, request)
        cannot_construct = any(each.collector == BUILT_IN_TEMPLATE for each in collected.diagnostics)
        if not _is_sound(collected) or (cannot_construct and not request.template):
            return Rendered("refused", "", collected.diagnostics)
        rendered = await self._generator.render(collected.context, index, template, output, request.timeout)
        rendered.diagnostics = [*collected.diagnostics, *rendered.diagnostics]
        if output and rendered.state == "rendered":
            self._generator.deliver(rendered, output, check=request.check)
        return rendered

    async def _collect(self, caller: Caller, request: RegistryParams) -> tuple[Collected, Index]:
        ctx, loop, config = resolve(caller, request), asyncio.get_running_loop(), self._settings.read().config
        if ctx.collect_mode != "ast":
            caller.check_unlimited("execute_code", config.extra_tools)

        async def import_project(question: dict[str, Any]) -> Any:
            env, cwd = child_environment(caller.env, {}, caller.depth + 1), ctx.scan_dir or ctx.tools_path.parent
            python = projects_python(request.python, cwd, env)
            try:
                return await ask_child(
                    python, "probe.py", question, runs=self._runs, cwd=cwd, env=env, timeout=request.timeout
                )
            except ChildFailed as failure:
                message = f"importing the project {failure}"
                return {"failures": [{"file": str(ctx.tools_path), "line": 1, "message": message}]}

        def importer(question: dict[str, Any]) -> Any:
            return asyncio.run_coroutine_threadsafe(import_project(question), loop).result()

        project, thread = self._project(ctx)
        return await loop.run_in_executor(thread, project.collect, ctx, importer)

    def _project(self, ctx: CollectorContext) -> tuple[Project, ThreadPoolExecutor]:
        key = ctx.tools_path, ctx.scan_dir
        entry = self._projects.pop(key, None)
        if entry is None or not ctx.cache_enabled:
            entry = Project(), ThreadPoolExecutor(1)
            asyncio.get_running_loop().call_later(TTL_SECONDS, lambda: self._projects.pop(key, None))
        self._projects = dict([*self._projects.items(), (key, entry)][-_MOST_PROJECTS:])
        return entry


def _is_sound(collected: Collected) -> bool:
    return all(each.severity != "error" for each in collected.diagnostics)
