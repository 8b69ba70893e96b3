"""Consultations, their status and the auto-consult toggle."""

import secrets
import time
from collections import Counter, deque
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import asdict, replace

from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.gemini import Gemini
from parley_daemon.caller import Caller
from parley_daemon.gemini.pace import Pace
from parley_daemon.gemini.question import compose
from parley_daemon.gemini.settings import resolve
from parley_daemon.jobs.plan import Plan, make_plan
from parley_daemon.jobs.runner import Runner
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


class Consultant:
    def __init__(self, home: Home, settings: SettingsFile, runner: Runner) -> None:
        self._home = home
        self._settings = settings
        self._runner = runner
        self._pace = Pace()
        self._log: deque[LogEntry] = deque(maxlen=100)
        self._counts: Counter[str] = Counter()
        self._toggle: bool | None = None

    async def consult(self, caller: Caller, request: ConsultParams) -> Consultation:
        if not request.query.strip():
            raise ParleyError.invalid_params("the query is empty.")
        config, _ = self._resolve(caller, request.cwd)
        timestamp, started = datetime.now(UTC).isoformat(), time.monotonic()
        if not config.enabled and not request.force_consult:
            return Consultation("disabled", timestamp, message=_DISABLED)
        try:
            answer = await self._runner.run(self._plan(caller, request, config))
            result = Consultation("success", timestamp, response=answer.text, model=answer.model)
        except ParleyError as error:
            result = Consultation("error", timestamp, error=error.message, error_type=error.error_type)
            result.suggestion, result.partial_text = error.suggestion, error.partial_text or None
        result.consultation_id = f"consult_{secrets.token_hex(8)}"
        result.execution_time = time.monotonic() - started
        result.context_truncated = len(request.context) > config.max_context_length
        self._counts[result.status] += 1
        if config.log_consultations:
            status = "success" if result.status == "success" else "error"
            entry = LogEntry(result.consultation_id, timestamp, request.query[:200], status, result.execution_time)  # type: ignore[arg-type]
            self._log.append(entry)
        return result

    def status(self, caller: Caller, request: StatusParams) -> GeminiStatus:
        config, warnings = self._resolve(caller, request.cwd)
        return GeminiStatus(
            **asdict(config),
            total_consultations=self._counts.total(),
            successful_consultations=self._counts["success"],
            failed_consultations=self._counts["error"],
            last_consultation=self._log[-1].timestamp if self._log else None,
            consultations=list(self._log),
            warnings=warnings,
        )

    def set_auto_consult(self, caller: Caller, request: AutoConsultParams) -> AutoConsult:
        before, _ = self._resolve(caller, request.cwd)
        wanted = self._toggle = not before.auto_consult if request.enable is None else request.enable
        after, _ = self._resolve(caller, request.cwd)
        message = f"Auto-consult is {'on' if wanted else 'off'}."
        if after.auto_consult != wanted:
            message += " Here it stays off, because gemini-config.json or GEMINI_AUTO_CONSULT says so."
        return AutoConsult(after.auto_consult, message)

    def _resolve(self, caller: Caller, cwd: str | None) -> tuple[GeminiConfig, list[str]]:
        settings = self._settings.read()
        folder = None if cwd is None else caller.folder(cwd)
        config, warnings = resolve(settings.config.gemini, folder, caller.env, self._toggle)
        return config, settings.warnings + warnings

    def _plan(self, caller: Caller, request: ConsultParams, config: GeminiConfig) -> Plan:
        agent = Catalog(self._settings.read().config, self._home.cache).for_consultations(config.cli_command)
        if config.sandbox_mode and not isinstance(agent, Gemini):
            message = f"`sandbox_mode` is gemini's own sandbox, which {agent.name} does not have."
            raise ParleyError.failure(Code.CONFIGURATION, message, "Turn it off, or change `cli_command`.")
        prompt = compose(request, config.max_context_length)
        run = RunParams(prompt=prompt, cwd=request.cwd, model=config.model, timeout=config.timeout)
        plan = make_plan(caller, agent, run, self._home)
        turn = replace(plan.turn, sandbox=config.sandbox_mode, debug=config.debug_mode)
        return replace(plan, turn=turn, gate=partial(self._pace.wait, config.rate_limit_delay))
