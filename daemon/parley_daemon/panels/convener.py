"""Starts panels as jobs, and keeps their results."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from parley_daemon.agents.reply import Reply
from parley_daemon.caller import Caller
from parley_daemon.database import Database
from parley_daemon.jobs.board import Board, new_job
from parley_daemon.jobs.live import LiveJob
from parley_daemon.jobs.plan import Plan, check_request, make_plan
from parley_daemon.panels import answers, meeting, review
from parley_daemon.panels.changes import Changes
from parley_daemon.panels.git import Git
from parley_daemon.panels.sitting import Sitting
from parley_daemon.settings import SettingsFile
from parley_protocol import codec
from parley_protocol.agents import RunParams
from parley_protocol.errors import Code, ParleyError
from parley_protocol.home import Home
from parley_protocol.jobs import Job
from parley_protocol.panels import AskPanelParams, Meeting, MeetParams, Panel, PanelAnswers, Review, ReviewParams

Result = TypeVar("Result")
Work = Callable[[Sitting], Awaitable[None]]


class Convened(NamedTuple, Generic[Result]):
    live: LiveJob | None
    result: Result


class Convener:
    def __init__(self, home: Home, settings: SettingsFile, board: Board, database: Database, runs: Path) -> None:
        self._home = home
        self._settings = settings
        self._board = board
        self._database = database
        self._runs = runs

    def ask(self, caller: Caller, request: AskPanelParams) -> Convened[PanelAnswers]:
        run = RunParams(
            prompt=request.prompt,
            cwd=request.cwd,
            system_prompt=request.system_prompt,
            timeout=request.timeout,
            skip_git_repo_check=request.skip_git_repo_check,
        )
        agents = self._members(caller, request.agents)
        job = new_job("answers", ",".join(agents), check_request(caller, run, self._home))
        result = PanelAnswers(job.job_id, agents)
        return self._start(caller, run, job, result, lambda sitting: answers.collect(sitting, result, request.prompt))

    def meet(self, caller: Caller, request: MeetParams) -> Convened[Meeting]:
        run = RunParams(prompt=request.topic, cwd=request.cwd, timeout=request.timeout_per_round)
        agents = self._members(caller, request.agents)
        if len(agents) < 2:
            raise ParleyError.invalid_params(f"a meeting needs two different agents or more, and has only {agents[0]}.")
        job = new_job("meeting", ",".join(agents), check_request(caller, run, self._home))
        result = Meeting(
            meeting_id=job.job_id,
            topic=request.topic if self._settings.read().config.store_prompts else "",
            agents=agents,
            consensus_type=request.consensus_type,
            started_at=job.created_at,
        )
        return self._start(
            caller, run, job, result, lambda sitting: meeting.hold(sitting, result, request.topic, request.max_rounds)
        )

    async def review(self, caller: Caller, request: ReviewParams) -> Convened[Review]:
        if request.cwd is None:
            raise ParleyError.invalid_params("a review needs a `cwd` inside a git repository.")
        subject = f"the commits since {request.base}" if request.base else "the uncommitted changes"
        run = RunParams(prompt=f"Review {subject}", cwd=request.cwd, timeout=request.timeout)
        git = Git(check_request(caller, run, self._home), caller.env, self._runs)
        changes = await Changes.gather(git, caller, request.base)
        result = Review(root=str(changes.root), message="The review is under way.", left_out=changes.left_out)
        if not changes.parts:
            result.message = f"There are no changes {'that can be reviewed' if changes.left_out else 'to review'}."
            result.message += " Uncommitted ones do not count, since a base was given." if request.base else ""
            result.unreviewed = changes.too_large  # reviewing nothing of a real change is no pass
            return Convened(None, result)
        agents = self._members(caller, request.agents, prefer_read_only=True)
        job = new_job("review", ",".join(agents), changes.root)
        result.job_id, run = job.job_id, replace(run, cwd=result.root)
        return self._start(
            caller, run, job, result, lambda sitting: review.conduct(sitting, result, changes, agents, request.focus)
        )

    def get(self, job_id: str) -> Panel:
        job = self._board.describe(job_id)
        stored = self._database.value(
            "SELECT result FROM panels JOIN jobs ON panels.job = seq WHERE id = ?", job.job_id
        )
        if stored is None:
            raise ParleyError.invalid_params(f"{job_id} is not a panel; `jobs.get` has its answer.")
        panel = msgspec.convert({"job": job, job.kind: msgspec.json.decode(stored)}, Panel)
        # What ended it from outside, such as a crash, is known only to its job.
        if panel.meeting:
            panel.meeting.ended_at, panel.meeting.error_message = job.ended_at, job.error
            panel.meeting.status = "error" if job.error else panel.meeting.status
        if panel.review and job.error:
            panel.review.message = job.error
        return panel

    def _members(self, caller: Caller, named: list[str], *, prefer_read_only: bool = False) -> list[str]:
        if named:
            return list(dict.fromkeys(codec.repair(name).strip().lower()[:100] for name in named))
        installed = [agent for agent in self._settings.catalog().installed(caller.env) if not agent.only_when_named]
        if not installed:
            raise ParleyError.failure(
                Code.CLI_NOT_FOUND, "No AI CLI is installed.", "`parley agents` says how to get one."
            )
        enforced = [agent for agent in installed if agent.is_read_only and prefer_read_only]
        return [agent.name for agent in enforced or installed]

    def _start(self, caller: Caller, run: RunParams, job: Job, result: Result, work: Work) -> Convened[Result]:
        def plan(agent: str, prompt: str) -> Plan:
            member = make_plan(caller, self._settings.catalog().find(agent), replace(run, prompt=prompt), self._home)
            return replace(member, parent=job.job_id, summary=run.prompt)

        def save() -> None:
            self._database.run("REPLACE INTO panels VALUES (?, ?)", live.seq, codec.encode(result))

        async def preside(live: LiveJob, reply: Reply) -> None:
            live.start()  # it takes no slot: only its members run anything
            sitting = Sitting(self._board, reply, plan, save)
            try:
                await work(sitting)
            finally:
                await sitting.adjourn()
                save()

        live = self._board.accept(caller, job, run.prompt, preside)
        save()
        return Convened(live, result)
