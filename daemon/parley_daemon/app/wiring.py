"""Puts the daemon's parts together, and runs them until it is time to stop."""

import asyncio
import contextlib
import os
import secrets
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from parley_common.home import Home
from parley_daemon.agents.accounts.quotas import Quotas
from parley_daemon.agents.editor import AgentEditor
from parley_daemon.agents.health import HealthCheck
from parley_daemon.agents.launch.confinement import Confinement
from parley_daemon.agents.listing import AgentListing
from parley_daemon.agents.runners.dispatch import Runners
from parley_daemon.agents.versions import Versions
from parley_daemon.app.home_watch import HomeWatch
from parley_daemon.app.lifetime import Lifetime
from parley_daemon.config.settings import SettingsFile
from parley_daemon.features.consult.automatic import AutoConsultant
from parley_daemon.features.consult.consultant import Consultant
from parley_daemon.features.consult.history import ConsultationHistory
from parley_daemon.features.delegation.applying import Applier
from parley_daemon.features.delegation.recovery import recover_delegations
from parley_daemon.features.delegation.service import DelegationService
from parley_daemon.features.delegation.workspaces import Workspaces
from parley_daemon.features.panels.results import Results
from parley_daemon.features.panels.service import PanelService
from parley_daemon.features.repl.service import ReplService
from parley_daemon.features.review.service import ReviewService
from parley_daemon.handlers import agents, code, daemon, delegation, gemini, jobs, panels, registry
from parley_daemon.handlers import conversations as conversation_handlers
from parley_daemon.jobs.conversations import Conversations
from parley_daemon.jobs.deletion import Deleter
from parley_daemon.jobs.expiry import Expiry
from parley_daemon.jobs.inputs.intake import Intake
from parley_daemon.jobs.inputs.kept_attachments import KeptAttachments
from parley_daemon.jobs.inputs.schemas import Schemas
from parley_daemon.jobs.ledger import Ledger
from parley_daemon.jobs.login_check import try_question
from parley_daemon.jobs.recovery import recover
from parley_daemon.jobs.running.asking import Asker
from parley_daemon.jobs.running.executor import Executor
from parley_daemon.jobs.running.keep_warm import KeepWarm
from parley_daemon.jobs.service import JobService
from parley_daemon.jobs.store import JobStore
from parley_daemon.server.listener import Listener
from parley_daemon.storage.database import Database
from parley_daemon.system import reaper
from parley_daemon.system.files import remove_folder
from parley_daemon.system.log import log
from parley_daemon.system.processes.children import watch_children_without_threads
from parley_daemon.system.processes.descriptors import fill_the_reserve
from parley_daemon.system.processes.workers import Workers
from parley_daemon.system.sandbox.selection import Sandboxes
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_protocol.release import VERSION

_THREADS = 64  # they wait for the disk, and a cancel must never queue behind other jobs' clean-up


async def serve(home: Home, *, on_demand: bool, on_listening: Callable[[], None]) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    watch_children_without_threads()
    fill_the_reserve()
    settings = SettingsFile(home)
    lifetime = Lifetime(settings, on_demand=on_demand)
    async with contextlib.AsyncExitStack() as parts:
        database = parts.enter_context(contextlib.closing(Database(home.database)))
        store = JobStore(database, home.unsaved)
        history = ConsultationHistory(store)
        await recover(home, store)
        history.recover()
        results = Results(database)
        patches = PatchStore(home.patches)
        await recover_delegations(home, store, results, patches)

        runs = home.runs / secrets.token_hex(4)  # this daemon's own, so that an old reaper cannot touch new jobs
        runs.mkdir(mode=0o700)
        parts.callback(remove_folder, runs)
        parts.enter_context(reaper.standing_by(runs))

        listener = Listener()
        workers = Workers(runs)
        versions = Versions(runs)
        runners = Runners(runs, settings.last_config)
        confinement = Confinement(settings, Sandboxes(runs))
        expiry = Expiry(database, patches, settings)
        quotas = Quotas(database)
        ledger = Ledger(database, settings, quotas)
        keep_warm = KeepWarm(settings, runners, confinement)
        conversations = Conversations(store)
        schemas = Schemas(workers)
        intake = Intake(schemas, runs)
        deleter = Deleter(store, conversations, patches)
        executor = Executor(
            settings,
            conversations,
            Asker(settings, runners, quotas, ledger, schemas, KeptAttachments(patches)),
            confinement,
            runs,
        )
        job_service = JobService(store, settings, executor, conversations, on_end=expiry.wake)
        listing = AgentListing(settings, versions, confinement, quotas, partial(try_question, job_service))
        consultant = Consultant(settings, job_service, history, intake)
        panel_service = PanelService(settings, job_service, results, intake)
        workspaces = Workspaces(settings, confinement, patches, runs)
        delegations = DelegationService(settings, job_service, executor, panel_service, results, workspaces)
        reviews = ReviewService(settings, database, panel_service, executor, workspaces)
        repl = ReplService(settings, runs)

        # These are closed in the reverse order: the jobs first, and the connections last.
        parts.callback(ledger.save)
        parts.push_async_callback(workers.close)
        parts.push_async_callback(listener.hang_up)
        parts.push_async_callback(repl.close)
        parts.push_async_callback(versions.close)
        parts.push_async_callback(runners.pool.close)
        parts.push_async_callback(consultant.close)
        parts.push_async_callback(job_service.close)
        parts.callback(asyncio.create_task(expiry.run()).cancel)
        parts.callback(asyncio.create_task(keep_warm.run()).cancel)

        watch = HomeWatch(home, runs, database, listener, lifetime.stop.set)
        rpc = listener.dispatcher
        rpc.before_work = watch.check
        daemon.register(rpc, listener, lifetime.stop, job_service, runners.pool, repl, database.warnings)
        health = HealthCheck(settings, listing, confinement, runs)
        agents.register(rpc, job_service, intake, listing, AgentEditor(home, settings), health, ledger, keep_warm)
        conversation_handlers.register(rpc, conversations, deleter, home)
        jobs.register(rpc, job_service, intake, deleter, lambda: [*database.warnings, *patches.warnings()])
        delegation.register(rpc, job_service, delegations, Applier(delegations, job_service, patches, runs))
        gemini.register(rpc, job_service, consultant, AutoConsultant(settings, consultant, history, workers))
        registry.register(rpc, settings, workers, runs)
        code.register(rpc, repl)
        panels.register(rpc, job_service, panel_service, reviews)

        await parts.enter_async_context(listener.accepting(home.socket))
        parts.callback(asyncio.create_task(watch.run()).cancel)
        log.info("parleyd %s listening, pid %d", VERSION, os.getpid())
        on_listening()
        await lifetime.wait_for_stop(
            lambda: (
                time.monotonic() if repl.in_use or keep_warm.is_in_use else max(job_service.last_busy, rpc.last_message)
            )
        )
    log.info("stopped")
