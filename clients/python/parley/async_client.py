"""The client for asyncio programs."""

import asyncio
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self, Unpack, cast
from weakref import WeakSet

import msgspec
from msgspec.structs import replace

from parley.channel import Channel
from parley.connection import Disconnected, OnProgress
from parley.job_results import answer_of, consultation_of, raise_if_failed
from parley.options import (
    AskOptions,
    AskPanelOptions,
    DelegateOptions,
    MeetOptions,
    PanelOptions,
    RegistryOptions,
    RequestOptions,
    ReviewOptions,
    StrPath,
    VerifyOptions,
    absolute,
    folder_or_none,
    in_repository,
    registry_params,
    run_params,
    take_metadata,
)
from parley.reconnecting import ProgressTracker
from parley.startup import make_hello
from parley.subscription import AsyncSubscription
from parley_common.home import Home
from parley_protocol import methods
from parley_protocol.agents import AgentList, Answer, Attachment, ListParams
from parley_protocol.code import CodeParams, Execution
from parley_protocol.conversations import ConversationList, ConversationListParams, ConversationParams, Transcript
from parley_protocol.delegation import Applied, ApplyParams, Branch, BranchParams, Delegation, DiffParams, RecheckParams
from parley_protocol.errors import Code, ParleyError
from parley_protocol.evidence import Verdict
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
    SteerParams,
    SubscribeParams,
    WatchParams,
)
from parley_protocol.methods import Method, P, R
from parley_protocol.panels import ConsensusType, Meeting, Panel, PanelAnswers
from parley_protocol.reviews import Dismissals, DismissalsParams, DismissParams, Review
from parley_protocol.usage import UsageParams, UsageSummary
from parley_protocol.verification import Verification, VerifyParams
from parley_protocol.versions import STREAMING


class AsyncClient:
    """Connects on first use, starts the daemon if there is none, and connects anew after it restarts.

    Jobs run with `env` (default: this process's). `max_access`, `roots` and `own_jobs_only` are limits that the
    client sets on itself, for the daemon to enforce. Every failure is a `ParleyError`.
    """

    def __init__(
        self,
        *,
        home: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        max_access: Access = "write",
        roots: Sequence[StrPath] | None = None,
        autostart: bool = True,
        name: str = "parley-python",
        own_jobs_only: bool = False,
    ) -> None:
        folders = None if roots is None else [absolute(root) for root in roots]
        hello = replace(make_hello(name, env), max_access=max_access, roots=folders, own_jobs_only=own_jobs_only)
        if own_jobs_only:  # an older daemon would ignore it
            hello = replace(hello, protocol=replace(hello.protocol, min=STREAMING))
        self._channel = Channel(Home(home), hello, autostart=autostart)
        self._subscriptions: WeakSet[AsyncSubscription] = WeakSet()
        self._session_of_last_code: object = None
        self._delegated_in: StrPath = "."

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    async def connect(self) -> ServerHello:
        """Connect, and return the versions and limits that were negotiated. Other methods call this as needed."""
        return (await self._channel.session())[1]

    async def close(self) -> None:
        """Close the connection and the subscriptions. Jobs that are under way go on."""
        for subscription in list(self._subscriptions):
            await subscription.close()
        await self._channel.close()

    async def call(
        self, method: str, params: Mapping[str, Any] | None = None, **options: Unpack[RequestOptions]
    ) -> Any:
        """Call any method of the protocol, with plain JSON values in and out."""
        return await self._channel.send(method, dict(params or {}), None, take_metadata(options))

    async def agents(self, *, check_auth: bool = False) -> AgentList:
        """List the agents. `check_auth` tests each one's log-in with one small model call."""
        return await self._request(methods.AGENTS_LIST, ListParams(check_auth))

    async def usage(self, *, days: float = 7) -> UsageSummary:
        """Return what each agent has used in the last `days`, and what is left of its quota."""
        return await self._request(methods.AGENTS_USAGE, UsageParams(days))

    async def ask(self, prompt: str, *, on_progress: OnProgress | None = None, **options: Unpack[AskOptions]) -> Answer:
        """Ask an agent, and wait for its answer.

        Cancelling the call cancels the job; losing the connection does not.
        """
        tracker = ProgressTracker(on_progress)
        metadata = take_metadata(options)
        try:
            return await self._request(methods.AGENTS_RUN, run_params(prompt, options), tracker, metadata)
        except Disconnected as lost:
            return answer_of(await self._wait_for_job_after_drop(tracker, lost))

    async def start(self, prompt: str, **options: Unpack[AskOptions]) -> Job:
        """Ask an agent, and return the job without waiting for it."""
        metadata = take_metadata(options)
        return await self._request(methods.JOBS_START, run_params(prompt, options), None, metadata)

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
        """Return a job's state and a page of its text, after waiting up to `wait` seconds for it to end."""
        params = GetParams(job_id, wait, offset, limit, with_prompt, with_remarks)
        return await self._request(methods.JOBS_GET, params, on_progress and ProgressTracker(on_progress))

    async def jobs(
        self,
        *,
        cwd: StrPath | None = None,
        limit: int = 20,
        before: str | None = None,
        search: str | None = None,
        active: bool = False,
        labels: Mapping[str, str] = {},
    ) -> JobList:
        """List jobs, newest first. With `cwd`, only those of exactly that folder."""
        params = JobListParams(folder_or_none(cwd), limit, before, search, active, dict(labels))
        return await self._request(methods.JOBS_LIST, params)

    async def subscribe(
        self, *, after: int | None = None, cwd: StrPath | None = None, labels: Mapping[str, str] = {}
    ) -> AsyncSubscription:
        """Return an iterator over every job's changes: from now on, after a cursor, or with 0 all that are kept."""
        subscription = AsyncSubscription(self._channel, SubscribeParams(after, folder_or_none(cwd), dict(labels)))
        await subscription.open()
        self._subscriptions.add(subscription)
        return subscription

    async def watch(self, job_id: str, on_progress: OnProgress, *, offset: int = 0) -> Job:
        """Hand all that the agent says to `on_progress`, from `offset` on, and return the job once it has ended."""
        return await self._request(methods.JOBS_WATCH, WatchParams(job_id, offset), ProgressTracker(on_progress))

    async def steer(self, job_id: str, text: str) -> Job:
        """Interrupt a running agent with a remark. It goes on from its edits so far."""
        return await self._request(methods.JOBS_STEER, SteerParams(job_id, text))

    async def events(self, job_id: str, *, after: int = 0, limit: int = 1000) -> EventPage:
        """Return a page of a job's trail: its steps, and what its agent read, searched, ran and edited."""
        return await self._request(methods.JOBS_EVENTS, EventsParams(job_id, after, limit))

    async def cancel(self, job_id: str) -> Job:
        """End a job, and return it. What it has said so far is kept."""
        return await self._request(methods.JOBS_CANCEL, JobParams(job_id))

    async def resume(self, job_id: str) -> Job:
        """Go on with a job that was cut short, under the same id, and return it without waiting for it.

        No step that has ended is run again. The rest runs with this client's environment and limits.
        """
        return await self._request(methods.JOBS_RESUME, JobParams(job_id))

    async def delete(self, job_id: str) -> Deleted:
        """Delete a job that has ended, with its members and its patch."""
        return await self._request(methods.JOBS_DELETE, JobParams(job_id))

    async def conversations(self, *, cwd: StrPath | None = ".") -> ConversationList:
        """List the conversations of the repository or folder `cwd`. With None, list them all."""
        return await self._request(methods.CONVERSATIONS_LIST, ConversationListParams(folder_or_none(cwd)))

    async def conversation(self, name: str, *, cwd: StrPath | None = ".") -> Transcript:
        """Return a conversation's turns. `job` has the prompt and the answer of each."""
        return await self._request(methods.CONVERSATIONS_GET, ConversationParams(name, folder_or_none(cwd)))

    async def remove_conversation(self, name: str, *, cwd: StrPath | None = ".") -> Deleted:
        """Delete a conversation and its jobs."""
        return await self._request(methods.CONVERSATIONS_REMOVE, ConversationParams(name, folder_or_none(cwd)))

    async def consult(
        self,
        query: str,
        *,
        context: str = "",
        comparison_mode: bool = True,
        force_consult: bool = False,
        cwd: StrPath | None = ".",
        fallback: list[str] | None = None,
        conversation: str | None = None,
        files: Sequence[str] = (),
        attachments: Sequence[Attachment] = (),
        on_progress: OnProgress | None = None,
    ) -> Consultation:
        """Get Gemini's second opinion. Gemini's failure is in the result, and is not raised."""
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
        tracker = ProgressTracker(on_progress)
        try:
            return await self._request(methods.GEMINI_CONSULT, params, tracker)
        except Disconnected as lost:
            return consultation_of(await self._wait_for_job_after_drop(tracker, lost))

    async def ask_panel(self, prompt: str, **options: Unpack[AskPanelOptions]) -> PanelAnswers:
        """Ask several agents at once. An agent's failure is in the result, and is not raised."""
        return await self._run_job_with_members(methods.PANELS_ASK, {"prompt": prompt}, options)

    async def meet(
        self,
        topic: str,
        *,
        max_rounds: int = 5,
        timeout_per_round: float = 300,
        consensus_type: ConsensusType = "unanimous",
        **options: Unpack[MeetOptions],
    ) -> Meeting:
        """Let agents discuss a proposal and vote on it, until they reach consensus or run out of rounds."""
        params = {
            "topic": topic,
            "max_rounds": max_rounds,
            "timeout_per_round": timeout_per_round,
            "consensus_type": consensus_type,
        }
        return await self._run_job_with_members(methods.PANELS_MEET, params, options)

    async def review(self, **options: Unpack[ReviewOptions]) -> Review:
        """Have several agents review a change. It passes if the result's `gate_failures` is empty."""
        return await self._run_job_with_members(methods.PANELS_REVIEW, {}, options)

    async def dismiss(self, finding: str, *, reason: str = "", restore: bool = False, cwd: StrPath = ".") -> Dismissals:
        """Mark a finding as unwanted in later reviews, or with `restore` take that back."""
        return await self._request(methods.PANELS_DISMISS, DismissParams(absolute(cwd), finding, reason, restore))

    async def dismissals(self, *, cwd: StrPath = ".") -> Dismissals:
        """List the findings that are dismissed in the repository of `cwd`."""
        return await self._request(methods.PANELS_DISMISSALS, DismissalsParams(absolute(cwd)))

    async def panel(self, job_id: str) -> Panel:
        """Return the result so far of a panel, a meeting or a review."""
        return await self._request(methods.PANELS_GET, JobParams(job_id))

    async def delegate(self, task: str, **options: Unpack[DelegateOptions]) -> Delegation:
        """Have agents try a task in private copies of the checkout. An agent's failure is in the result."""
        self._delegated_in = absolute(options.get("cwd") or ".")
        if earlier := options.get("continue_from"):
            options["continue_from"] = self._patch_name(earlier)
        return await self._run_job_with_members(methods.DELEGATION_START, {"task": task}, options)

    async def delegation(self, job_id: str) -> Delegation:
        """Return a delegation's result so far."""
        return await self._request(methods.DELEGATION_GET, JobParams(self._patch_name(job_id)))

    async def recheck(
        self,
        job_id: str,
        *,
        check: str | None = None,
        at_least: Verdict | None = None,
        no_cross: bool = False,
        check_timeout: float = 900,
        on_progress: OnProgress | None = None,
    ) -> Delegation:
        """Weigh and rank a delegation's patches again, on the checkout as it is now. No agent is asked."""
        job_id = self._patch_name(job_id)
        params = RecheckParams(job_id, check=check, at_least=at_least, no_cross=no_cross, check_timeout=check_timeout)
        return await self._request(methods.DELEGATION_CHECK, params, ProgressTracker(on_progress))

    async def diff(self, job_id: str = "last") -> str:
        """Return the whole patch of a candidate, or of a delegation's best one. For a running one, its edits so far."""
        pages = [await self._request(methods.DELEGATION_DIFF, DiffParams(self._patch_name(job_id)))]
        while pages[-1].next_offset is not None:
            following = DiffParams(pages[-1].job_id, pages[-1].next_offset)
            pages.append(await self._request(methods.DELEGATION_DIFF, following))
        return "".join(page.patch for page in pages)

    async def apply(self, job_id: str, *, paths: Sequence[StrPath] = (), markers: bool = False) -> Applied:
        """Merge the patch of a candidate, or of a delegation's best one, into the checkout: all of it or nothing.

        `paths` chooses files or folders, from the repository's root. With `markers`, conflicts are written into files.
        """
        params = ApplyParams(self._patch_name(job_id), list(map(str, paths)), markers)
        return await self._request(methods.DELEGATION_APPLY, params)

    async def undo(self, job_id: str) -> Applied:
        """Take back what `apply` did."""
        return await self._request(methods.DELEGATION_UNDO, JobParams(self._patch_name(job_id)))

    async def branch(self, job_id: str, name: str | None = None) -> Branch:
        """Make a branch whose last commit is the patch. The files, the index and HEAD stay as they are."""
        return await self._request(methods.DELEGATION_BRANCH, BranchParams(self._patch_name(job_id), name))

    async def verify(self, **options: Unpack[VerifyOptions]) -> Verification:
        """Find out what the project's tests show about a change. A bad verdict is a result, and not an error."""
        tracker = ProgressTracker(options.pop("on_progress", None))
        metadata = take_metadata(options)
        fields: dict[str, Any] = {**options, "cwd": absolute(options.get("cwd", "."))}
        try:
            return await self._request(methods.VERIFICATION_START, VerifyParams(**fields), tracker, metadata)
        except Disconnected as lost:
            job = await self._wait_for_job_after_drop(tracker, lost)
        raise_if_failed(job)
        return await self.verification(job.job_id)

    async def verification(self, job_id: str) -> Verification:
        """Return a verification's result so far."""
        return await self._request(methods.VERIFICATION_GET, JobParams(job_id))

    async def execute_code(
        self, code: str, *, language: str = "python", timeout: float = 60, cwd: StrPath | None = "."
    ) -> Execution:
        """Run code in this session's own Python process. It is not a sandbox."""
        done = await self._request(methods.EXECUTE_CODE, CodeParams(code, language, timeout, folder_or_none(cwd)))
        # The Python process ends with its session, so in a new session the variables are gone.
        done.state_lost |= self._session_of_last_code not in (None, self._channel.current)
        self._session_of_last_code = self._channel.current
        return done

    async def registry_context(self, **options: Unpack[RegistryOptions]) -> dict[str, Any]:
        """Return the context that the registry's Jinja templates read.

        Each diagnostic is issued as a warning. If no tool could be read, the first error is raised instead.
        """
        collected = await self.call(methods.REGISTRY_CONTEXT.name, registry_params(options))
        for each in collected["diagnostics"]:
            if each["severity"] == "error" and not collected["context"]["tools"]:
                message = f"{each['file']}:{each['line']}: {each['message']}"
                raise ParleyError.failure(Code.CONFIGURATION, message, "No tool could be read. Correct that first.")
            warnings.warn_explicit(f"{each['severity']}: {each['message']}", UserWarning, each["file"], each["line"])
        return dict(collected["context"])

    async def gemini_status(self, *, cwd: StrPath | None = ".") -> GeminiStatus:
        """Return the Gemini settings that are in force in `cwd`, and the recent consultations."""
        return await self._request(methods.GEMINI_STATUS, StatusParams(folder_or_none(cwd)))

    async def set_auto_consult(self, enable: bool | None = None, *, cwd: StrPath | None = ".") -> AutoConsult:
        """Switch automatic consultations on or off. With None, the setting flips."""
        return await self._request(methods.GEMINI_SET_AUTO_CONSULT, AutoConsultParams(enable, folder_or_none(cwd)))

    def _patch_name(self, job_id: str) -> str:
        """Tie `last` or an agent's name to the repository in which this client delegated, or else the current one."""
        return in_repository(job_id, self._delegated_in)

    async def _run_job_with_members(self, method: Method[P, R], params: Mapping[str, Any], options: PanelOptions) -> R:
        """Start a panel, meeting, review or delegation, and return its result, even after a dropped connection."""
        on_progress = options.pop("on_progress", None)
        metadata = take_metadata(options)
        common: dict[str, Any] = {
            **options,
            "agents": list(options.get("agents", ())),
            "cwd": folder_or_none(options.get("cwd", ".")),
        }
        tracker = ProgressTracker(on_progress)
        try:
            return await self._request(method, method.params(**params, **common), tracker, metadata)
        except Disconnected as lost:
            job = await self._wait_for_job_after_drop(tracker, lost)
        if job.error_type != "execution":
            raise_if_failed(job)
        if job.kind == "delegation":
            return cast(R, await self.delegation(job.job_id))
        result: R = getattr(await self.panel(job.job_id), job.kind)
        return result

    async def _request(
        self, method: Method[P, R], params: P, tracker: ProgressTracker | None = None, metadata: Mapping[str, Any] = {}
    ) -> R:
        return msgspec.convert(await self._channel.send(method.name, params, tracker, metadata), method.result)

    async def _wait_for_job_after_drop(self, tracker: ProgressTracker, lost: Disconnected) -> JobPage:
        """Wait for the job of a call that lost its connection, and return it with all its text.

        This is for a daemon without idempotency keys. `lost` is raised if the job is unknown, or the daemon has gone.
        """
        if tracker.job_id is None or not await self._channel.was_dropped(lost):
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
