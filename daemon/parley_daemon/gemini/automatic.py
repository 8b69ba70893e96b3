"""Consultations that nobody asked for: when one is due, and what it may send."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from parley_daemon.caller import Caller
from parley_daemon.gemini.consultant import Consultant
from parley_daemon.gemini.journal import Journal
from parley_daemon.gemini.masking import mask_keys
from parley_daemon.jobs.live import LiveJob
from parley_daemon.settings import SettingsFile
from parley_protocol.detection import Detector
from parley_protocol.documents import read_text
from parley_protocol.errors import Code, ParleyError
from parley_protocol.gemini import AutoConsultation, ConsultParams, Detection, ReplyParams
from parley_protocol.home import Home
from parley_protocol.limits import LIMITS

_SENT_CHARACTERS = 20_000
_QUERY = """\
A coding agent is about to end its turn with the reply in the context, which shows: {patterns}.
Is its reasoning sound, and its next step safe? Say briefly what you would check or do differently."""


class Automatic:
    def __init__(self, home: Home, settings: SettingsFile, consultant: Consultant, journal: Journal) -> None:
        self._home = home
        self._settings = settings
        self._consultant = consultant
        self._journal = journal

    async def detect(self, text: str) -> Detection:
        if len(text) > LIMITS.prompt_bytes:
            message = f"The text is longer than {LIMITS.prompt_bytes:,} characters."
            raise ParleyError.failure(Code.TOO_LARGE, message, "Send less.", limit="prompt_bytes")
        users = ""
        with contextlib.suppress(FileNotFoundError):
            users = read_text(self._home.patterns.read_bytes(), str(self._home.patterns))
        detector = Detector(users)
        found = await asyncio.to_thread(detector.find, text)
        return Detection(bool(found), found, [f"{self._home.patterns}: {warning}" for warning in detector.warnings])

    async def consult(
        self, caller: Caller, request: ReplyParams, attend: Callable[[LiveJob], Awaitable[None]]
    ) -> AutoConsultation:
        config, _ = self._consultant.settings_for(caller, request.cwd)
        if caller.depth or not (config.enabled and config.auto_consult):
            return AutoConsultation([], skipped="auto-consult is off here")
        reply, question = [await asyncio.to_thread(mask_keys, text) for text in (request.reply, request.question)]
        found = (await self.detect(reply)).found_patterns
        reply, question = reply[-_SENT_CHARACTERS:], question[:_SENT_CHARACTERS]
        if not found:
            return AutoConsultation([], skipped="the reply gives no reason")
        if not self._journal.spend(request.turn, self._settings.read().config.auto_consults_per_hour):
            return AutoConsultation(found, skipped="this turn has had one, or the hour's budget is spent")
        context = (f"The user asked:\n{question}\n\n" if question else "") + f"The agent's reply:\n{reply}"
        params = ConsultParams(
            _QUERY.format(patterns="; ".join(found)), context, comparison_mode=False, cwd=request.cwd
        )
        return AutoConsultation(found, await self._consultant.consult(caller, params, attend))
