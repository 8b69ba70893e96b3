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
from parley_daemon.agents.editor import AgentEditor
from parley_daemon.agents.health import HealthCheck
from parley_daemon.agents.listing import AgentListing
from parley_daemon.agents.versions import Versions
from parley_daemon.app.core import Core
from parley_daemon.app.home_watch import HomeWatch
from parley_daemon.app.lifetime import Lifetime
from parley_daemon.app.recovery import recover
from parley_daemon.config.settings import SettingsFile
from parley_daemon.features.consult.automatic import AutoConsultant
from parley_daemon.features.consult.consultant import Consultant
from parley_daemon.features.consult.history import ConsultationHistory
from parley_daemon.features.delegation.applying import Applier
from parley_daemon.features.delegation.diffs import Diffs
from parley_daemon.features.delegation.recheck import RecheckService
from parley_daemon.features.delegation.service import DelegationService
from parley_daemon.features.meetings.service import MeetingService
from parley_daemon.features.panels.service import PanelService
from parley_daemon.features.projects.service import ProjectService
from parley_daemon.features.repl.service import ReplService
from parley_daemon.features.review.service import ReviewService
from parley_daemon.features.verification.service import VerificationService
from parley_daemon.handlers import (
    agents,
    code,
    conversations,
    daemon,
    delegation,
    gemini,
    jobs,
    panels,
    registry,
    verification,
)
from parley_daemon.handlers.own_jobs import OwnJobs
from parley_daemon.handlers.starting import Starter
from parley_daemon.handlers.subscriptions import Subscriptions
from parley_daemon.jobs.deletion import Deleter
from parley_daemon.jobs.running.keep_warm import KeepWarm
from parley_daemon.jobs.running.login_check import try_question
from parley_daemon.server.dispatch import Dispatcher
from parley_daemon.server.listener import Listener
from parley_daemon.storage.database import Database
from parley_daemon.system import reaper
from parley_daemon.system.disk.files import remove_folder
from parley_daemon.system.log import log
from parley_daemon.system.processes.children import watch_children_without_threads
from parley_daemon.system.processes.descriptors import fill_the_reserve
from parley_daemon.system.tasks import BackgroundTasks
from parley_protocol.jobs import Job
from parley_protocol.release import VERSION

_THREADS = 64  # they wait for the disk, and a cancel must never queue behind other jobs' clean-up


async def serve(home: Home, *, on_demand: bool, on_listening: Callable[[], None]) -> None:
    """Run the daemon until it is told to stop, or has been idle for long enough."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    watch_children_without_threads()
    fill_the_reserve()
    settings = SettingsFile(home)
    lifetime = Lifetime(settings, on_demand=on_demand)
    async with contextlib.AsyncExitStack() as parts:
        database = parts.enter_context(contextlib.closing(Database(home.database)))
        runs = home.runs / secrets.token_hex(4)  # this daemon's own, so that an old reaper cannot touch new jobs
        runs.mkdir(mode=0o700)
        parts.callback(remove_folder, runs)
        parts.enter_context(reaper.standing_by(runs))
        core = Core(settings, database, runs)
        history = ConsultationHistory(core.store)
        await recover(core, history)

        listener = Listener()
        versions = Versions(runs)
        keep_warm = KeepWarm(settings, core.runners, core.sandboxes)
        consultant = Consultant(settings, core.jobs, history, core.intake, core.resumer)
        repl = ReplService(settings, runs)
        subscriptions = Subscriptions(core.store.changes)
        loops = BackgroundTasks()

        # These are closed in the reverse order: the jobs before the connections, whose clients wait for them.
        parts.push_async_callback(listener.hang_up)
        parts.push_async_callback(subscriptions.close)
        parts.push_async_callback(repl.close)
        parts.push_async_callback(versions.close)
        parts.push_async_callback(consultant.close)
        parts.push_async_callback(core.close)
        parts.push_async_callback(loops.close)

        watch = HomeWatch(home, runs, database, listener, lifetime.stop.set)
        rpc = listener.dispatcher
        rpc.before_work = watch.check
        own_jobs = OwnJobs(core.store, core.conversations, home)
        rpc.narrow = own_jobs.narrow
        starter = Starter(core.jobs, core.repeats, core.intake)
        daemon.register(rpc, listener, lifetime.stop, core.jobs, core.runners.pool, repl, database.warnings)
        automatic = AutoConsultant(settings, consultant, history, core.workers)
        gemini.register(rpc, starter, own_jobs, consultant, automatic)
        registry.register(rpc, settings, core.workers, runs)
        code.register(rpc, repl)
        _offer_agents(rpc, core, starter, versions, keep_warm)
        _offer_jobs(rpc, core, starter, subscriptions)
        _offer_workflows(rpc, core, starter)

        loops.supervise("expiry", core.expiry.run)
        loops.supervise("keeping agents warm", keep_warm.run)
        await parts.enter_async_context(listener.accepting(home.socket))
        watching = BackgroundTasks()  # it ends before the socket goes, or it would take that for a loss
        parts.push_async_callback(watching.close)
        watching.supervise("watching PARLEY_HOME", watch.run)
        log.info("parleyd %s listening, pid %d", VERSION, os.getpid())
        on_listening()

        def last_busy() -> float:
            if repl.in_use or keep_warm.is_in_use:
                return time.monotonic()
            return max(core.jobs.last_busy, rpc.last_message)

        await lifetime.wait_for_stop(last_busy)
        core.jobs.accepting = False
        listener.announce_stop()
    log.info("stopped")


def _offer_agents(rpc: Dispatcher, core: Core, starter: Starter, versions: Versions, keep_warm: KeepWarm) -> None:
    settings = core.settings
    listing = AgentListing(settings, versions, core.sandboxes, core.quotas, partial(try_question, core.jobs))
    health = HealthCheck(settings, listing, core.sandboxes, core.runs)
    editor = AgentEditor(settings.home, settings)
    agents.register(rpc, starter, listing, editor, health, core.ledger, keep_warm)


def _offer_jobs(rpc: Dispatcher, core: Core, starter: Starter, subscriptions: Subscriptions) -> None:
    def warnings() -> list[str]:
        return [*core.database.warnings, *core.patches.warnings()]

    deleter = Deleter(core.store, core.conversations, core.patches)
    jobs.register(rpc, starter, deleter, core.resumer, core.steerer, subscriptions, warnings)
    conversations.register(rpc, core.conversations, deleter, core.settings.home)


def _offer_workflows(rpc: Dispatcher, core: Core, starter: Starter) -> None:
    def find_candidate(job_id: str) -> Job:
        return delegations.candidate(job_id)

    reviews = ReviewService(core.workflows, core.step_services, core.results, find_candidate)
    delegations = DelegationService(core.workflows, core.step_services, core.results, reviews.run_as_member)
    diffs = Diffs(delegations, core.patches, core.salvage)
    applier = Applier(delegations, diffs, core.patches, core.runs)
    projects = ProjectService(core.workflows, core.step_services.sources)
    rechecks = RecheckService(core.workflows, core.step_services, delegations, core.store, core.results)
    delegation.register(rpc, starter, delegations, diffs, applier, projects, rechecks)
    verifications = VerificationService(core.workflows, core.step_services, core.results, delegations.candidate)
    verification.register(rpc, starter, verifications)
    panel_service = PanelService(core.workflows, core.jobs, core.results, core.intake)
    panels.register(rpc, starter, panel_service, MeetingService(core.workflows), reviews)
