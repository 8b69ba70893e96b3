"""The client for asyncio programs."""

import asyncio
import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self, Unpack, cast

import msgspec
from msgspec.structs import replace

from parley.connection import Disconnected, Link, OnProgress
from parley.job_results import answer_of, consultation_of, raise_if_failed
from parley.options import (
    AskPanelOptions,
    DelegateOptions,
    Folder,
    PanelOptions,
    RegistryOptions,
    ReviewOptions,
    RunOptions,
    absolute,
    folder_or_none,
    registry_params,
    run_params,
)
from parley.reconnecting import JobTracker
from parley.startup import is_older, join, make_hello
from parley_common.home import Home
from parley_protocol import methods
from parley_protocol.agents import AgentList, Answer, Attachment, ListParams
from parley_protocol.code import CodeParams, Execution
from parley_protocol.conversations import ConversationList, ConversationListParams, ConversationParams, Transcript
from parley_protocol.daemon import NoParams
from parley_protocol.delegation import Applied, Delegation, DiffParams
from parley_protocol.errors import Code, ParleyError
from parley_protocol.gemini import (
    AutoConsult,
    AutoConsultParams,
    Consultation,
    ConsultParams,
    GeminiStatus,
    StatusParams,
)
from parley_protocol.handshake import Access, ServerHello
from parley_protocol.jobs import (
    PAGE_CHARACTERS,
    Deleted,
    EventPage,
    EventsParams,
    GetParams,
    Job,
    JobList,
    JobListParams,
    JobPage,
    JobParams,
)
from parley_protocol.methods import Method, P, R
from parley_protocol.panels import ConsensusType, Meeting, Panel, PanelAnswers
from parley_protocol.reviews import Dismissals, DismissalsParams, DismissParams, Review
from parley_protocol.usage import UsageParams, UsageSummary


class AsyncClient:
    """Connects on first use, starts the daemon if there is none, and connects anew after it restarts.

    Jobs run with `env` (default: this process's). `max_access` and `roots` are limits that the client sets
    on itself, for the daemon to enforce. Every failure is a `ParleyError`.
    """

    def __init__(
        self,
        *,
        home: Folder | None = None,
        env: Mapping[str, str] | None = None,
        max_access: Access = "write",
        roots: Sequence[Folder] | None = None,
        autostart: bool = True,
        name: str = "parley-python",
    ) -> None:
        self._home = Home(home)
        self._autostart = autostart
        folders = None if roots is None else [absolute(root) for root in roots]
        self._hello = replace(make_hello(name, env), max_access=max_access, roots=folders)
        self._connecting = asyncio.Lock()
        self._joined: tuple[Link, ServerHello] | None = None
        self._coded_in: object = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    async def connect(self) -> ServerHello:
        """What was negotiated. Other methods call this as needed."""
        return (await self._join())[1]

    async def close(self) -> None:
        if self._joined:
            await self._joined[0].close()

    async def call(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        """Any method of the protocol, with plain JSON values in and out."""
        return await self._send(method, dict(params or {}), None)

    async def agents(self, *, check_auth: bool = False) -> AgentList:
        return await self._request(methods.AGENTS_LIST, ListParams(check_auth))

    async def usage(self, *, days: float = 7) -> UsageSummary:
        """What each agent has used, and what is left of its quota."""
        return await self._request(methods.AGENTS_USAGE, UsageParams(days))

    async def ask(self, prompt: str, *, on_progress: OnProgress | None = None, **options: Unpack[RunOptions]) -> Answer:
        """Runs a job and waits for its answer. Cancelling the call cancels the job; losing the connection does not."""
        tracker = JobTracker(on_progress)
        try:
            return await self._request(methods.AGENTS_RUN, run_params(prompt, options), tracker)
        except Disconnected as lost:
            return answer_of(await self._collect(tracker, lost))

    async def start(self, prompt: str, **options: Unpack[RunOptions]) -> Job:
        """Starts a job, and returns at once."""
        return await self._request(methods.JOBS_START, run_params(prompt, options))

    async def job(
        self,
        job_id: str,
        *,
        wait: float = 0,
        offset: int = 0,
        limit: int = PAGE_CHARACTERS,
        with_prompt: bool = False,
        with_remarks: bool = False,
        on_progress: OnProgress | None = None,
    ) -> JobPage:
        """A job's state and a page of its text, after waiting up to `wait` seconds for it to end."""
        params = GetParams(job_id, wait, offset, limit, with_prompt, with_remarks)
        return await self._request_again_if_dropped(methods.JOBS_GET, params, on_progress and JobTracker(on_progress))

    async def jobs(
        self,
        *,
        cwd: Folder | None = None,
        limit: int = 20,
        before: str | None = None,
        search: str | None = None,
        active: bool = False,
    ) -> JobList:
        return await self._request(methods.JOBS_LIST, JobListParams(folder_or_none(cwd), limit, before, search, active))

    async def watch(self, job_id: str, on_progress: OnProgress) -> Job:
        """Hands all that the agent says to `on_progress`, from the start, and returns when the job has ended."""
        tracker = JobTracker(on_progress)
        return await self._request_again_if_dropped(methods.JOBS_WATCH, JobParams(job_id), tracker)

    async def events(self, job_id: str, *, after: int = 0, limit: int = 1000) -> EventPage:
        """A page of a job's trail: what its agent read, searched, ran and edited."""
        return await self._request(methods.JOBS_EVENTS, EventsParams(job_id, after, limit))

    async def cancel(self, job_id: str) -> Job:
        return await self._request(methods.JOBS_CANCEL, JobParams(job_id))

    async def delete(self, job_id: str) -> Deleted:
        """Deletes a job that has ended, with its members and its patch."""
        return await self._request(methods.JOBS_DELETE, JobParams(job_id))

    async def conversations(self, *, cwd: Folder | None = ".") -> ConversationList:
        """Those that hold in `cwd`, or with None all."""
        return await self._request(methods.CONVERSATIONS_LIST, ConversationListParams(folder_or_none(cwd)))

    async def conversation(self, name: str, *, cwd: Folder | None = ".") -> Transcript:
        return await self._request(methods.CONVERSATIONS_GET, ConversationParams(name, folder_or_none(cwd)))

    async def remove_conversation(self, name: str, *, cwd: Folder | None = ".") -> Deleted:
        return await self._request(methods.CONVERSATIONS_REMOVE, ConversationParams(name, folder_or_none(cwd)))

    async def consult(
        self,
        query: str,
        *,
        context: str = "",
        comparison_mode: bool = True,
        force_consult: bool = False,
        cwd: Folder | None = ".",
        fallback: list[str] | None = None,
        conversation: str | None = None,
        files: Sequence[str] = (),
        attachments: Sequence[Attachment] = (),
        on_progress: OnProgress | None = None,
    ) -> Consultation:
        params = ConsultParams(
            query,
            context,
            comparison_mode,
            force_consult,
            folder_or_none(cwd),
            fallback,
            conversation,
            list(files),
            list(attachments),
        )
        tracker = JobTracker(on_progress)
        try:
            return await self._request(methods.GEMINI_CONSULT, params, tracker)
        except Disconnected as lost:
            return consultation_of(await self._collect(tracker, lost))

    async def ask_panel(self, prompt: str, **options: Unpack[AskPanelOptions]) -> PanelAnswers:
        """Asks several agents at once. An agent's failure is in the result, and is not raised."""
        return await self._start_panel(methods.PANELS_ASK, {"prompt": prompt}, options)

    async def meet(
        self,
        topic: str,
        *,
        max_rounds: int = 5,
        timeout_per_round: float = 300,
        consensus_type: ConsensusType = "unanimous",
        **options: Unpack[PanelOptions],
    ) -> Meeting:
        own = {
            "topic": topic,
            "max_rounds": max_rounds,
            "timeout_per_round": timeout_per_round,
            "consensus_type": consensus_type,
        }
        return await self._start_panel(methods.PANELS_MEET, own, options)

    async def review(self, **options: Unpack[ReviewOptions]) -> Review:
        """The review passes if its `gate_failures` is empty."""
        return await self._start_panel(methods.PANELS_REVIEW, {}, options)

    async def dismiss(self, finding: str, *, reason: str = "", restore: bool = False, cwd: Folder = ".") -> Dismissals:
        return await self._request(methods.PANELS_DISMISS, DismissParams(absolute(cwd), finding, reason, restore))

    async def dismissals(self, *, cwd: Folder = ".") -> Dismissals:
        return await self._request(methods.PANELS_DISMISSALS, DismissalsParams(absolute(cwd)))

    async def panel(self, job_id: str) -> Panel:
        """A panel's result so far."""
        return await self._request(methods.PANELS_GET, JobParams(job_id))

    async def delegate(self, task: str, **options: Unpack[DelegateOptions]) -> Delegation:
        """Has agents try a task in private copies of the checkout. An agent's failure is in the result."""
        return await self._start_panel(methods.DELEGATION_START, {"task": task}, options)

    async def delegation(self, job_id: str) -> Delegation:
        """A delegation's result so far."""
        return await self._request(methods.DELEGATION_GET, JobParams(job_id))

    async def diff(self, job_id: str) -> str:
        """The whole patch of a candidate, or of a delegation's best one."""
        pages = [await self._request(methods.DELEGATION_DIFF, DiffParams(job_id))]
        while pages[-1].next_offset is not None:
            pages.append(await self._request(methods.DELEGATION_DIFF, DiffParams(job_id, pages[-1].next_offset)))
        return "".join(page.patch for page in pages)

    async def apply(self, job_id: str) -> Applied:
        """Merges that patch into the checkout, all or nothing."""
        return await self._request(methods.DELEGATION_APPLY, JobParams(job_id))

    async def undo(self, job_id: str) -> Applied:
        return await self._request(methods.DELEGATION_UNDO, JobParams(job_id))

    async def execute_code(
        self, code: str, *, language: str = "python", timeout: float = 60, cwd: Folder | None = "."
    ) -> Execution:
        """Runs code in this session's own Python process. It is not a sandbox."""
        done = await self._request(methods.EXECUTE_CODE, CodeParams(code, language, timeout, folder_or_none(cwd)))
        done.state_lost |= self._coded_in not in (None, self._joined)  # the process ended with the last connection
        self._coded_in = self._joined
        return done

    async def registry_context(self, **options: Unpack[RegistryOptions]) -> dict[str, Any]:
        """The context for a Jinja template. Each diagnostic is issued as a warning, unless no tool could be read."""
        collected = await self.call(methods.REGISTRY_CONTEXT.name, registry_params(options))
        for each in collected["diagnostics"]:
            if each["severity"] == "error" and not collected["context"]["tools"]:
                message = f"{each['file']}:{each['line']}: {each['message']}"
                raise ParleyError.failure(Code.CONFIGURATION, message, "No tool could be read. Correct that first.")
            warnings.warn_explicit(f"{each['severity']}: {each['message']}", UserWarning, each["file"], each["line"])
        return dict(collected["context"])

    async def gemini_status(self, *, cwd: Folder | None = ".") -> GeminiStatus:
        return await self._request(methods.GEMINI_STATUS, StatusParams(folder_or_none(cwd)))

    async def set_auto_consult(self, enable: bool | None = None, *, cwd: Folder | None = ".") -> AutoConsult:
        return await self._request(methods.GEMINI_SET_AUTO_CONSULT, AutoConsultParams(enable, folder_or_none(cwd)))

    async def _start_panel(self, method: Method[P, R], own: Mapping[str, Any], options: PanelOptions) -> R:
        on_progress = options.pop("on_progress", None)
        shared: dict[str, Any] = {
            **options,
            "agents": list(options.get("agents", ())),
            "cwd": folder_or_none(options.get("cwd", ".")),
        }
        tracker = JobTracker(on_progress)
        try:
            return await self._request(method, method.params(**own, **shared), tracker)
        except Disconnected as lost:
            job = await self._collect(tracker, lost)
        if job.error_type != "execution":
            raise_if_failed(job)
        if job.kind == "delegation":
            return cast(R, await self.delegation(job.job_id))
        result: R = getattr(await self.panel(job.job_id), job.kind)
        return result

    async def _request(self, method: Method[P, R], params: P, on_progress: OnProgress | None = None) -> R:
        return msgspec.convert(await self._send(method.name, params, on_progress), method.result)

    async def _send(self, method: str, params: object, on_progress: OnProgress | None) -> Any:
        link, hello = await self._join()
        try:
            return await link.call(method, params, on_progress)
        except ParleyError as error:
            if error.data.get("stopping") and self._autostart:  # it was not accepted, so this runs nothing twice
                await link.closed.wait()
                return await (await self._join())[0].call(method, params, on_progress)
            if error.code in (Code.METHOD_NOT_FOUND, Code.INVALID_PARAMS) and is_older(hello.server.version):
                cure = f"The daemon is older ({hello.server.version}). Run `parley daemon stop` once its jobs are done."
                error.data.setdefault("suggestion", cure)
            raise

    async def _request_again_if_dropped(self, method: Method[P, R], params: P, tracker: JobTracker | None) -> R:
        """Only for a method that changes nothing."""
        while True:
            try:
                return await self._request(method, params, tracker)
            except Disconnected as lost:
                if not await self._was_dropped(lost):
                    raise
                if tracker:
                    tracker.rewind()

    async def _was_dropped(self, lost: Disconnected) -> bool:
        """Whether the daemon that closed the connection is still there."""
        link = await Link.open(self._home)
        if link is None:
            return False
        try:
            status = await link.request(methods.DAEMON_STATUS, NoParams())
        except Disconnected:
            return False
        finally:
            await link.close()
        return status.uptime > time.monotonic() - lost.connected_at

    async def _collect(self, tracker: JobTracker, lost: Disconnected) -> JobPage:
        """The job of a call that lost its connection, once it has ended, with all its text. Nothing is run again."""
        if tracker.job_id is None or not await self._was_dropped(lost):
            raise lost
        try:
            while not (job := await self.job(tracker.job_id, wait=3600, on_progress=tracker)).ended:
                pass
        except asyncio.CancelledError:
            await self.cancel(tracker.job_id)
            raise
        while job.next_offset is not None:
            more = await self.job(job.job_id, offset=job.next_offset)
            job.text += more.text
            job.next_offset = more.next_offset
        return job

    async def _join(self) -> tuple[Link, ServerHello]:
        async with self._connecting:
            if self._joined is None or not self._joined[0].is_open:
                self._joined = await join(self._home, self._hello, autostart=self._autostart)
            return self._joined
