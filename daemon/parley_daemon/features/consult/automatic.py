"""Automatic consultations: when an agent's reply calls for one, and what may be sent."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator

from parley_common.documents import read_text
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.features.consult import scanning
from parley_daemon.features.consult.consultant import Consultant, WaitForJob
from parley_daemon.features.consult.history import ConsultationHistory
from parley_daemon.features.consult.masking import mask_keys
from parley_daemon.system.processes.workers import Worker, Workers
from parley_protocol.errors import Code, ParleyError
from parley_protocol.gemini import AutoConsultation, ConsultParams, Detection, ReplyParams
from parley_protocol.limits import LIMITS

_WORKER_SECONDS = 30
_LONG_TEXT = 50_000
_SENT_CHARACTERS = 20_000
_QUERY = """\
A coding agent is about to end its turn with the reply in the context, which shows: {patterns}.
Is its reasoning sound, and its next step safe? Say briefly what you would check or do differently."""


class AutoConsultant:
    """Answers `gemini.detect` and `gemini.auto_consult`."""

    def __init__(
        self, settings: SettingsFile, consultant: Consultant, history: ConsultationHistory, workers: Workers
    ) -> None:
        self._patterns = settings.home.patterns
        self._settings = settings
        self._consultant = consultant
        self._history = history
        self._workers = workers
        self._long_scans = asyncio.Semaphore(max((os.cpu_count() or 1) // 2, 1))

    async def detect(self, text: str) -> Detection:
        """Return the patterns of uncertainty or risk that a text shows."""
        if len(text) > LIMITS.prompt_bytes:
            message = f"The text is longer than {LIMITS.prompt_bytes:,} characters."
            raise ParleyError.failure(Code.TOO_LARGE, message, "Send less.", limit="prompt_bytes")
        async with self._worker_for(text) as worker:
            return await worker.call(scanning.detect, text, self._users_patterns(), str(self._patterns))

    async def consult(self, caller: Caller, request: ReplyParams, wait_for_job: WaitForJob) -> AutoConsultation:
        """Ask for a second opinion on an agent's reply if it calls for one, or say why none was asked for.

        Whatever looks like a key is masked first.
        """
        config, _ = self._consultant.settings_for(caller, request.cwd)
        if caller.depth or not (config.enabled and config.auto_consult):
            return AutoConsultation([], skipped="auto-consult is off here")
        async with self._worker_for(request.reply + request.question) as worker:
            reply = await worker.call(mask_keys, request.reply)
            question = await worker.call(mask_keys, request.question)
        found = (await self.detect(reply)).found_patterns
        if found and not self._settings.read().config.eager_auto_consult:
            async with self._worker_for(reply) as worker:
                if not await worker.call(scanning.is_worth_consulting, reply, self._users_patterns()):
                    return AutoConsultation(found, skipped="it is a passing hedge, or a question for the user")
        reply = reply[-_SENT_CHARACTERS:]
        question = question[:_SENT_CHARACTERS]
        if not found:
            return AutoConsultation([], skipped="the reply gives no reason")
        if not await self._history.reserve_automatic(request.turn, self._settings.read().config.auto_consults_per_hour):
            return AutoConsultation(found, skipped="this turn has had one, or the hour's budget is spent")
        context = (f"The user asked:\n{question}\n\n" if question else "") + f"The agent's reply:\n{reply}"
        params = ConsultParams(
            _QUERY.format(patterns="; ".join(found)), context, comparison_mode=False, cwd=request.cwd
        )
        started = await self._consultant.start(caller, params)
        return AutoConsultation(found, await self._consultant.outcome(started, wait_for_job))

    def _users_patterns(self) -> str:
        with contextlib.suppress(FileNotFoundError):
            return read_text(self._patterns.read_bytes(), str(self._patterns))
        return ""

    @contextlib.asynccontextmanager
    async def _worker_for(self, text: str) -> AsyncIterator[Worker]:
        """Lend a worker process for scanning `text`.

        Long texts share half of the cores and wait their turn. A short text never waits for them.
        """
        slot = self._long_scans if len(text) > _LONG_TEXT else contextlib.nullcontext()
        async with slot, self._workers.lease("scanning", keep_seconds=_WORKER_SECONDS) as worker:
            yield worker
