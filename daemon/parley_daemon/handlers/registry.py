"""The `registry` capability."""

import asyncio
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from parley_daemon.config.settings import SettingsFile
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_daemon.system.processes.workers import Workers
from parley_protocol import methods
from parley_protocol.registry import Checked, Collected, RegistryParams, Rendered, RenderParams

if TYPE_CHECKING:
    from parley_daemon.features.registry.service import Registry


def register(rpc: Dispatcher, settings: SettingsFile, workers: Workers, runs: Path) -> None:
    def load() -> "Registry":
        from parley_daemon.features.registry.service import Registry

        return Registry(settings, workers, runs)

    @cache
    def loading() -> asyncio.Task["Registry"]:
        """Most daemons never need the registry, and importing it takes long enough to belong in a thread."""
        return asyncio.create_task(asyncio.to_thread(load))

    async def registry() -> "Registry":
        return await asyncio.shield(loading())

    @rpc.handles(methods.REGISTRY_CONTEXT)
    async def context(call: Call, params: RegistryParams) -> Collected:
        return await (await registry()).context(call.caller, params)

    @rpc.handles(methods.REGISTRY_CHECK)
    async def check(call: Call, params: RegistryParams) -> Checked:
        return await (await registry()).check(call.caller, params)

    @rpc.handles(methods.REGISTRY_RENDER)
    async def render(call: Call, params: RenderParams) -> Rendered:
        return await (await registry()).render(call.caller, params)
