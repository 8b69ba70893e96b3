"""Consultations, their status and the auto-consult toggle."""

import contextlib
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from parley_daemon.agents.gemini import Gemini
from parley_daemon.caller import Caller
from parley_daemon.gemini.journal import Journal
from parley_daemon.gemini.pace import Pace, PaceGate
from parley_daemon.gemini.question import compose
from parley_daemon.gemini.settings import resolve
from parley_daemon.jobs.board import Board
from parley_daemon.jobs.live import LiveJob, now
from parley_daemon.jobs.plan import Plan, make_plan
from parley_daemon.settings import SettingsFile
from parley_protocol.agents import RunParams
from parley_protocol.config import GeminiConfig
from parley_protocol.errors import Code, ParleyError
from parley_protocol.gemini import (
    AutoConsult,
    AutoConsultParams,
    Consultation,
    ConsultParams,
    GeminiStatus,
    LogEntry,
    StatusParams,
)
from parley_protocol.home import Home

_DISABLED = "Gemini consultations are switched off (`enabled` is false). Set `force_consult` to ask anyway."
_QUERY_CHARACTERS = 200


class Consultant:
    def __init__(self, home: Home, settings: SettingsFile, board: Board, journal: Journal) -> None:
        self._home = home
        self._settings = settings
        self._board = board
        self._journal = journal
        self._pace = Pace()
        self._projects: dict[Path, dict[str, Any]] = {}

    async def consult(
        self, caller: Caller, request: ConsultParams, attend: Callable[[LiveJob], Awaitable[None]]
    ) -> Consultation:
        """`attend` waits for the job on the client's behalf."""
        if not request.query.strip():
            raise ParleyError.invalid_params("the query is empty.")
        config, _ = self.settings_for(caller, request.cwd)
        if not config.enabled and not request.force_consult:
            return Consultation("disabled", now(), message=_DISABLED)

        result = Consultation("error", now(), context_truncated=len(request.context) > config.max_context_length)
        query = request.query[:_QUERY_CHARACTERS] if self._settings.read().config.store_prompts else ""

        def record(job_id: str, succeeded: bool, seconds: float) -> None:
            result.consultation_id, result.execution_time = job_id, seconds
            entry = LogEntry(job_id, result.timestamp, query, "success" if succeeded else "error", seconds)
            with contextlib.suppress(ParleyError):  # a full disk is the job's to report
                self._journal.record(entry, count_only=not config.log_consultations)

        try:
            # The job writes the log, since it goes on when its client has gone.
            plan = replace(self._plan(caller, request, config), context_truncated=result.context_truncated)
            live = self._board.submit(plan, lambda job: record(job.job_id, job.status == "completed", job.duration))
            await attend(live)
            answer = self._board.answer(live)
        except ParleyError as error:
            if result.consultation_id is None:
                record(f"refused_{secrets.token_hex(8)}", False, 0)
            result.error, result.error_type, result.suggestion = error.message, error.error_type, error.suggestion
            result.partial_text = error.partial_text or None
            return result
        return replace(result, status="success", response=answer.text, model=answer.model)

    def status(self, caller: Caller, request: StatusParams) -> GeminiStatus:
        config, warnings = self.settings_for(caller, request.cwd)
        entries = self._journal.entries()
        successes, errors = self._journal.count("success"), self._journal.count("error")
        return GeminiStatus(
            **asdict(config),
            total_consultations=successes + errors,
            successful_consultations=successes,
            failed_consultations=errors,
            last_consultation=entries[-1].timestamp if entries else None,
            consultations=entries,
            warnings=warnings,
        )

    def set_auto_consult(self, caller: Caller, request: AutoConsultParams) -> AutoConsult:
        before, _ = self.settings_for(caller, request.cwd)
        wanted = not before.auto_consult if request.enable is None else request.enable
        self._journal.set_toggle(wanted)
        after, _ = self.settings_for(caller, request.cwd)
        message = f"Auto-consult is {'on' if wanted else 'off'}."
        if after.auto_consult != wanted:
            message += " Here it stays off, because gemini-config.json or GEMINI_AUTO_CONSULT says so."
        return AutoConsult(after.auto_consult, message)

    def settings_for(self, caller: Caller, cwd: str | None) -> tuple[GeminiConfig, list[str]]:
        settings = self._settings.read()
        folder = None if cwd is None else caller.folder(cwd)
        config, warnings = resolve(settings.config.gemini, folder, caller.env, self._journal.toggle, self._projects)
        return config, settings.warnings + warnings

    def _plan(self, caller: Caller, request: ConsultParams, config: GeminiConfig) -> Plan:
        agent = self._settings.catalog().for_consultations(config.cli_command)
        if config.sandbox_mode and not isinstance(agent, Gemini):
            message = f"`sandbox_mode` is gemini's own sandbox, which {agent.name} does not have."
            raise ParleyError.failure(Code.CONFIGURATION, message, "Turn it off, or change `cli_command`.")
        prompt = compose(request, config.max_context_length)
        run = RunParams(prompt=prompt, cwd=request.cwd, model=config.model, timeout=config.timeout)
        plan = make_plan(caller, agent, run, self._home)
        turn = replace(plan.turn, sandbox=config.sandbox_mode, debug=config.debug_mode)
        return replace(
            plan,
            turn=turn,
            kind="consultation",
            summary=request.query,
            gate=PaceGate(self._pace, config.rate_limit_delay),
        )
