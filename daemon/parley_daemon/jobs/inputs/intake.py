"""What has to be read or checked, off the event loop, before a question can become a job."""

from pathlib import Path

from msgspec.structs import replace

from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.inputs.attachments import PASTED_BYTES, AttachmentReader, Attachments
from parley_daemon.jobs.inputs.request import JobRequest
from parley_daemon.jobs.inputs.schemas import Schemas
from parley_protocol.agents import RunParams
from parley_protocol.gemini import ConsultParams


class Intake:
    """Turns a client's parameters into a request."""

    def __init__(self, settings: SettingsFile, schemas: Schemas, runs: Path) -> None:
        self._settings = settings
        self._schemas = schemas
        self._runs = runs

    async def request(self, caller: Caller, params: RunParams) -> JobRequest:
        if params.schema is not None:
            await self._schemas.check(params.schema)
        found = await self.attachments(caller, params)
        prompt = found.after(params.prompt) or ("See what is attached." if found.apart else "")
        params = replace(params, prompt=prompt, files=[], attachments=[])
        context = JobContext.current(caller, self._settings)
        return JobRequest(context=context, params=params, attached=tuple(found.apart), warnings=tuple(found.warnings))

    async def attachments(
        self, caller: Caller, params: RunParams | ConsultParams, room: int = PASTED_BYTES
    ) -> Attachments:
        if not (params.files or params.attachments):
            return Attachments()
        reader = AttachmentReader(caller, params.cwd, self._runs, min(room, PASTED_BYTES))
        return await reader.read(params.files, params.attachments)
