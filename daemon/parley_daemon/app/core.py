"""Puts together the parts that every feature stands on: storage, agents, jobs and steps."""

from pathlib import Path

from parley_daemon.agents.accounts.quotas import Quotas
from parley_daemon.agents.runners.dispatch import Runners
from parley_daemon.config.settings import SettingsFile
from parley_daemon.jobs.conversations import Conversations
from parley_daemon.jobs.expiry import Expiry
from parley_daemon.jobs.groups.results import Results
from parley_daemon.jobs.inputs.intake import Intake
from parley_daemon.jobs.inputs.kept_attachments import KeptAttachments
from parley_daemon.jobs.inputs.repeats import Repeats
from parley_daemon.jobs.inputs.schemas import Schemas
from parley_daemon.jobs.ledger import Ledger
from parley_daemon.jobs.resuming import Resumer
from parley_daemon.jobs.running.asking import Asker
from parley_daemon.jobs.running.executor import Executor
from parley_daemon.jobs.running.scheduler import Scheduler
from parley_daemon.jobs.running.steerer import Steerer
from parley_daemon.jobs.service import JobService
from parley_daemon.jobs.store import JobStore
from parley_daemon.steps.checking import CheckSlots
from parley_daemon.steps.salvage import Salvage
from parley_daemon.steps.sources import Sources
from parley_daemon.steps.steps import StepServices
from parley_daemon.steps.workflow import Workflows
from parley_daemon.storage.database import Database
from parley_daemon.system.processes.workers import Workers
from parley_daemon.system.sandbox.selection import Sandboxes
from parley_daemon.workspaces.patches.storage import PatchStore


class Core:
    """One daemon's parts, without its features and its socket. `runs` is the folder for its child processes."""

    def __init__(self, settings: SettingsFile, database: Database, runs: Path) -> None:
        home = settings.home
        self.settings = settings
        self.database = database
        self.runs = runs

        self.store = JobStore(database, home.unsaved)
        self.results = Results(database)
        self.patches = PatchStore(home.patches)
        self.conversations = Conversations(self.store)
        self.expiry = Expiry(database, self.patches, settings)

        self.workers = Workers(runs)
        self.sandboxes = Sandboxes(runs)
        self.runners = Runners(runs, settings.last_config)
        self.quotas = Quotas(database)
        self.ledger = Ledger(database, settings, self.quotas)

        schemas = Schemas(self.workers)
        asker = Asker(self.runners, self.quotas, self.ledger, schemas, KeptAttachments(self.patches))
        executor = Executor(Scheduler(settings.last_config), self.conversations, asker, self.sandboxes, runs)
        self.intake = Intake(settings, schemas, runs)
        self.jobs = JobService(self.store, settings, executor, self.conversations, on_end=self.expiry.wake)
        self.resumer = Resumer(self.store, self.jobs)
        self.repeats = Repeats(self.store, self.jobs)
        self.steerer = Steerer(self.store, self.jobs, executor)

        self.salvage = Salvage(home, self.store, self.patches)
        self.step_services = StepServices(
            self.jobs, executor, Sources(self.sandboxes, runs), self.patches, CheckSlots(self.sandboxes.port_locks)
        )
        self.workflows = Workflows(self.step_services, self.store, self.results, self.resumer, self.salvage)

    async def close(self) -> None:
        """Interrupt the jobs, and then end the processes that were kept for them."""
        await self.jobs.close()
        await self.runners.pool.close()
        await self.workers.close()
        self.ledger.save()
