"""Starts delegations, and finds their results and patches."""

import asyncio
import contextlib
import itertools

import msgspec
from msgspec.structs import replace

from parley_daemon.agents.catalog import Catalog
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.features.delegation.run import DelegationPlan, DelegationRun, take_jobs_state
from parley_daemon.features.delegation.workspaces import Site, Workspaces
from parley_daemon.features.panels.results import Results
from parley_daemon.features.panels.service import PanelService
from parley_daemon.jobs.inputs.request import JobRequest, resolve, working_folder
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.running.executor import Executor
from parley_daemon.jobs.running.fallback import Roster
from parley_daemon.jobs.service import JobService
from parley_daemon.system.wording import refusal, some_of
from parley_daemon.workspaces.patches.merging import Merger
from parley_daemon.workspaces.patches.patch import Edit
from parley_protocol.agents import RunParams
from parley_protocol.codec import repair
from parley_protocol.delegation import DelegateParams, Delegation, DiffParams, PatchPage
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import GetParams, Job
from parley_protocol.limits import LIMITS

_FOLLOW_UP = "{task}\n\nAn earlier go at this task is in place already. Go on from it, with these remarks:\n\n{remarks}"


class DelegationService:
    """Answers `delegation.start`, `delegation.get` and `delegation.diff`."""

    def __init__(
        self,
        settings: SettingsFile,
        jobs: JobService,
        executor: Executor,
        panels: PanelService,
        results: Results,
        workspaces: Workspaces,
    ) -> None:
        self._settings = settings
        self._jobs = jobs
        self._executor = executor
        self._panels = panels
        self._results = results
        self._workspaces = workspaces

    async def start(self, caller: Caller, params: DelegateParams) -> tuple[ActiveJob, asyncio.Event]:
        """Refuses what can be refused. The event is set once the snapshot has been taken."""
        if not params.task.strip():
            raise ParleyError.invalid_params("the task is empty.")
        if params.check is not None and (not params.check.strip() or "\0" in params.check):
            raise ParleyError.invalid_params("the check is no command. Give one, such as your tests, or leave it out.")
        earlier = self.candidate(params.continue_from) if params.continue_from else None
        params = await self._going_on_from(earlier, params) if earlier else params
        run_params = RunParams(prompt=params.task, cwd=params.cwd, timeout=params.timeout, fallback=params.fallback)
        cwd = working_folder(caller, run_params, self._settings.home)
        request = JobRequest(caller, run_params, is_delegate=True)
        agents = await self._agents(request, params)
        site = await self._workspaces.examine(caller, cwd, command_timeout=params.check_timeout)
        if params.check is not None:
            await self._workspaces.check_commands_may_run(caller, site, "A check")
        edits = await self._earlier_edits(earlier, site) if earlier else []

        record = JobRecord.new("delegation", ",".join(dict.fromkeys(agents)), cwd)
        result = Delegation(
            job_id=record.job_id,
            root=repair(str(site.checkout.root)),
            message="The delegation is under way.",
            check_command=params.check,
            warnings=[*_left_out(site), *self._workspaces.patches.warnings()],
        )
        judge = Catalog.current(self._settings).find(params.judge) if params.judge else None
        plan = DelegationPlan(replace(request, roster=Roster(agents)), site, agents, params.retries, judge, edits)
        run = DelegationRun(self._workspaces, self._jobs, self._executor, plan, result)
        job, _ = self._panels.start(JobRequest(caller, run_params), record, agents, result, run.work)
        assert job
        return job, run.has_begun

    def get(self, job_id: str) -> Delegation:
        """Of a delegation, or of the one that a candidate belongs to."""
        job = self._jobs.describe(job_id)
        if job.kind == "candidate" and job.parent:
            job = self._jobs.describe(job.parent)
        stored = self._results.read(job.job_id) if job.kind == "delegation" else None
        if stored is None:
            raise ParleyError.invalid_params(f"{job_id} is not a delegation; `jobs.get` has its answer.")
        result = msgspec.json.decode(stored, type=Delegation)
        result.status = job.status
        result.message = job.error or result.message
        for candidate in result.candidates:
            take_jobs_state(candidate, self._jobs)
        return result

    def diff(self, params: DiffParams) -> PatchPage:
        job = self.candidate(params.job_id)
        if not job.changed_files:
            return PatchPage(job.job_id, "", None)
        return PatchPage(job.job_id, *self._workspaces.patches.page(job.job_id, params.offset, params.limit))

    def candidate(self, job_id: str) -> Job:
        """The job that has the patch which `job_id` stands for, once it has ended."""
        job = self._jobs.describe(job_id)
        if not job.ended:
            raise refusal(f"{job.job_id} is still {job.status}.", f"Wait for it with `parley jobs watch {job.job_id}`.")
        if job.kind == "candidate":
            return job
        if job.kind != "delegation":
            raise refusal(f"{job.job_id} has no patch.", "Only `parley delegate` and `parley review --prove` make one.")
        result = self.get(job.job_id)
        if result.best is None:
            others = ", ".join(each.job_id for each in result.candidates if each.files)
            cure = f"To take one all the same, name it: {others}." if others else "Delegate the task again."
            raise refusal(f"{job.job_id} has no best candidate. {result.message}", cure)
        return self._jobs.describe(result.best)

    async def _agents(self, request: JobRequest, params: DelegateParams) -> list[str]:
        """One for each candidate, taken in turn."""
        catalog = Catalog.current(self._settings)
        catalog.check_names(params.fallback)
        named = [catalog.find(name).label for name in params.agents] or [catalog.default(request.caller.env).name]
        count = params.best_of or len(named)
        if count > LIMITS.candidates:
            message = f"A delegation can have at most {LIMITS.candidates} candidates."
            raise ParleyError.failure(Code.TOO_LARGE, message, "Lower `best_of`.", limit="candidates")
        if count < len(named):
            raise ParleyError.invalid_params(f"`best_of` is {count}, so some of the {len(named)} agents would not try.")
        if params.retries and params.check is None:
            raise ParleyError.invalid_params("`retries` needs a `check`, whose failure is what goes back to the agent.")
        for name in dict.fromkeys(named):
            try:
                resolved = resolve(
                    replace(request, params=replace(request.params, agent=name)), catalog, self._settings.home
                )
            except ParleyError:
                if len(set(named)) == 1:  # else it is one candidate's failure
                    raise
            else:
                await self._executor.check_delegate(request.caller, resolved)
        return list(itertools.islice(itertools.cycle(named), count))

    async def _going_on_from(self, earlier: Job, params: DelegateParams) -> DelegateParams:
        """What is not given is as it was for that candidate."""
        task = (await self._jobs.get(GetParams(earlier.job_id, limit=0, with_prompt=True))).prompt
        check = params.check
        with contextlib.suppress(ParleyError):  # its delegation may have expired
            check = check or self.get(earlier.job_id).check_command
        remarks = _FOLLOW_UP.format(task=task or "", remarks=params.task).lstrip()
        return replace(params, task=remarks, cwd=earlier.cwd, agents=params.agents or [earlier.agent], check=check)

    async def _earlier_edits(self, earlier: Job, site: Site) -> list[Edit]:
        """Raises if they no longer merge."""
        if not earlier.changed_files:
            return []
        _, edits = await asyncio.to_thread(self._workspaces.patches.edits, earlier.job_id)
        try:
            await Merger(site.checkout.root, site.git, self._workspaces.runs).plan(edits)
        except ParleyError as error:
            error.data["suggestion"] = "Delegate the task anew."
            raise
        return edits


def _left_out(site: Site) -> list[str]:
    paths = site.checkout.ignored.left_out
    warning = (
        f"These ignored files are not in the copies: {some_of(paths)}. "
        "If the work needs one, add it to `workspace_include` in config.toml."
    )
    return [warning] if paths else []
