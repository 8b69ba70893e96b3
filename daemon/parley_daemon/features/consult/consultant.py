"""Consultations, their status and the auto-consult toggle."""

import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.features.consult.history import ConsultationHistory
from parley_daemon.features.consult.question import compose
from parley_daemon.features.consult.settings import resolve
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.inputs.intake import Intake
from parley_daemon.jobs.inputs.request import JobRequest, Question
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.resuming import Resumer, Submit
from parley_daemon.jobs.service import JobService
from parley_daemon.jobs.started import StartedJob
from parley_daemon.system.clock import now
from parley_daemon.system.tasks import BackgroundTasks
from parley_protocol.agents import RunParams
from parley_protocol.errors import ParleyError
from parley_protocol.gemini import (
    AutoConsult,
    AutoConsultParams,
    Consultation,
    ConsultParams,
    GeminiConfig,
    GeminiStatus,
    LogEntry,
    StatusParams,
)

WaitForJob = Callable[[StartedJob], Awaitable[None]]
"""Waits for a job on the client's behalf, with progress and cancellation."""

_DISABLED = "Gemini consultations are switched off (`enabled` is false). Set `force_consult` to ask anyway."
_QUERY_CHARACTERS = 200
_FOR_HEADINGS = 2000  # of the files that are pasted into the context


class Consultant:
    """Answers `gemini.consult`, `gemini.status` and `gemini.set_auto_consult`."""

    def __init__(
        self, settings: SettingsFile, jobs: JobService, history: ConsultationHistory, intake: Intake, resumer: Resumer
    ) -> None:
        self._intake = intake
        self._settings = settings
        self._jobs = jobs
        self._history = history
        self._projects: dict[Path, dict[str, Any]] = {}
        self._logging = BackgroundTasks()
        resumer.register("consultation", self._prepare_to_resume)

    async def start(self, caller: Caller, request: ConsultParams) -> ActiveJob | Consultation:
        """Start a consultation, and return its job. If it is switched off or refused, this returns the result."""
        if not request.query.strip():
            raise ParleyError.invalid_params("the query is empty.")
        config, _ = self.settings_for(caller, request.cwd)
        if not config.enabled and not request.force_consult:
            return Consultation("disabled", now(), message=_DISABLED)

        found = await self._intake.attachments(
            caller, request, config.max_context_length - len(request.context) - _FOR_HEADINGS
        )
        request = replace(request, context=found.after(request.context))
        is_cut = len(request.context) > config.max_context_length
        query = request.query[:_QUERY_CHARACTERS] if self._settings.read().config.store_prompts else ""
        entry = LogEntry(f"refused_{secrets.token_hex(8)}", now(), query, "error", 0)
        try:
            asked = self._job_request(caller, request, config, is_cut)
            job = self._jobs.submit(replace(asked, attached=tuple(found.apart), warnings=tuple(found.warnings)))
        except ParleyError as error:
            if error.data.get("stopping"):  # the client asks the next daemon
                raise
            self._history.close(entry, is_logged=config.log_consultations)
            refused = Consultation("error", entry.timestamp, entry.id, execution_time=0, context_truncated=is_cut)
            return _with_error(refused, error)
        self._log(job, replace(entry, id=job.id, timestamp=job.record.created_at), config)
        return job

    async def outcome(self, job: StartedJob | Consultation, wait_for_job: WaitForJob) -> Consultation:
        """Wait for what `start` has returned, and return the result. A failure is a result too."""
        if isinstance(job, Consultation):
            return job
        record = job.record
        result = Consultation("error", record.created_at, job.id, context_truncated=record.context_truncated)
        try:
            await wait_for_job(job)
            answer = self._jobs.answer(job)
            result = replace(result, status="success", response=answer.text, model=answer.model, agent=answer.agent)
        except ParleyError as error:
            result = _with_error(result, error)
        return replace(result, execution_time=record.duration, warnings=record.warnings)

    async def close(self) -> None:
        await self._logging.join()

    async def status(self, caller: Caller, request: StatusParams) -> GeminiStatus:
        await self._history.caught_up()
        config, warnings = self.settings_for(caller, request.cwd)
        entries = self._history.entries()
        successes = self._history.count("success")
        errors = self._history.count("error")
        return GeminiStatus(
            **asdict(config),
            total_consultations=successes + errors,
            successful_consultations=successes,
            failed_consultations=errors,
            last_consultation=entries[-1].timestamp if entries else None,
            consultations=entries,
            warnings=warnings,
        )

    async def set_auto_consult(self, caller: Caller, request: AutoConsultParams) -> AutoConsult:
        before, _ = self.settings_for(caller, request.cwd)
        wanted = not before.auto_consult if request.enable is None else request.enable
        await self._history.set_toggle(wanted)
        after, _ = self.settings_for(caller, request.cwd)
        message = f"Auto-consult is {'on' if wanted else 'off'}."
        if after.auto_consult != wanted:
            message += " Here it stays off, because gemini-config.json or GEMINI_AUTO_CONSULT says so."
        return AutoConsult(after.auto_consult, message)

    def settings_for(self, caller: Caller, cwd: str | None) -> tuple[GeminiConfig, list[str]]:
        settings = self._settings.read()
        folder = None if cwd is None else caller.folder(cwd)
        config, warnings = resolve(settings.config.gemini, folder, caller.env, self._history.toggle, self._projects)
        return config, settings.warnings + warnings

    def _job_request(self, caller: Caller, request: ConsultParams, config: GeminiConfig, is_cut: bool) -> JobRequest:
        context = self._jobs.context_for(caller)
        agent, command = context.catalog.for_consultations(config.cli_command)
        prompt = compose(request, config.max_context_length)
        return JobRequest(
            context=context,
            params=RunParams(
                agent=agent,
                prompt=prompt,
                cwd=request.cwd,
                model=config.model,
                timeout=config.timeout,
                fallback=request.fallback,
                conversation=request.conversation,
            ),
            kind="consultation",
            summary=request.query,
            context_truncated=is_cut,
            command=command,
            container=config.sandbox_mode,
            debug=config.debug_mode,
            start_interval=config.rate_limit_delay,
        )

    async def _prepare_to_resume(self, context: JobContext, record: JobRecord, request: bytes) -> Submit:
        """Return the function that asks a consultation again. That is logged and counted like any other."""
        question = msgspec.json.decode(request, type=Question)
        config, _ = self.settings_for(context.caller, question.params.cwd)
        query = question.summary[:_QUERY_CHARACTERS] if context.config.store_prompts else ""

        def submit() -> ActiveJob:
            job = self._jobs.submit(question.asked_in(context), record)
            self._log(job, LogEntry(job.id, now(), query, "error", 0), config)
            return job

        return submit

    def _log(self, job: ActiveJob, entry: LogEntry, config: GeminiConfig) -> None:
        """Note that a consultation has begun, and log its outcome once its job has ended."""
        self._history.open(entry, is_logged=config.log_consultations)
        self._logging.start(self._log_outcome(job, entry, config))

    async def _log_outcome(self, job: ActiveJob, entry: LogEntry, config: GeminiConfig) -> None:
        """In a task of its own, since the job goes on when its client has gone."""
        await job.ended()
        entry.status = "error" if job.error else "success"
        entry.execution_time = job.record.duration
        self._history.close(entry, is_logged=config.log_consultations)


def _with_error(result: Consultation, error: ParleyError) -> Consultation:
    return replace(
        result,
        error=error.message,
        error_type=error.error_type,
        suggestion=error.suggestion,
        partial_text=error.partial_text or None,
        resets_at=error.data.get("resets_at"),
    )
