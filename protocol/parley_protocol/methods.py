"""Every method, declared once. The daemon routes by these, clients call by them, and `schemas` describes them."""

import re
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from parley_protocol import (
    agents,
    code,
    conversations,
    daemon,
    delegation,
    gemini,
    handshake,
    jobs,
    notifications,
    panels,
    registry,
    reviews,
    usage,
    verification,
)
from parley_protocol.errors import ParleyError, did_you_mean

P = TypeVar("P", bound=Struct)
R = TypeVar("R")


class Method(Struct, Generic[P, R], frozen=True):
    """One method of the protocol. Only a method that belongs to a capability needs a handshake."""

    name: str
    params: type[P]
    result: type[R]
    summary: str
    capability: str | None = None
    since: str = "1.0.0"
    """A version of the method's capability, or else of the protocol."""
    first_params: tuple[str, ...] = ()
    """The released order of the parameters, where that is not the order of their declaration."""

    @property
    def param_names(self) -> tuple[str, ...]:
        """The parameters' names, in the order in which they may be given by position."""
        return tuple(dict.fromkeys((*self.first_params, *self.params.__struct_fields__)))

    def read_params(self, by_position: tuple[Any, ...], by_name: dict[str, Any]) -> P:
        """Return a request's parameters as the declared type, or raise "Invalid params" with the cause."""
        given = by_name
        if by_position:
            names = self.param_names
            if len(by_position) > len(names):
                raise ParleyError.invalid_params(f"{self.name} takes at most {len(names)} parameters.")
            given = dict(zip(names, by_position, strict=False))
        try:
            return msgspec.convert(given, self.params)
        except (msgspec.ValidationError, UnicodeError):
            return self._read_leniently(given)

    def _read_leniently(self, given: dict[str, Any]) -> P:
        """Read parameters that the strict conversion refused, taking null for unset and 1.0 for 1."""
        fields = self.params.__struct_fields__
        if self.params.__struct_config__.forbid_unknown_fields:
            for name in given.keys() - fields:
                hint = did_you_mean(name, fields)
                raise ParleyError.invalid_params(f"{self.name} has no parameter {name[:100]!r}.{hint}")
        optional = {each.name for each in msgspec.structs.fields(self.params) if not each.required}
        given = {name: value for name, value in given.items() if value is not None or name not in optional}
        # JSON Schema counts 1.0 as an integer, and msgspec does not.
        whole = {name: int(v) for name, v in given.items() if isinstance(v, float) and v.is_integer()}
        try:
            return msgspec.convert(given | whole, self.params)
        except (msgspec.ValidationError, UnicodeError) as error:
            cause = re.sub(r"`str` matching regex .*?(?= - at `|$)", "another form of text", str(error))
            raise ParleyError.invalid_params(cause[:500]) from None


_RUN_ORDER = (
    *("agent", "prompt", "cwd", "model", "system_prompt", "timeout", "access", "skip_git_repo_check"),
    *("conversation", "resume", "args"),
)
_ADD_ORDER = (
    *("command", "driver", "warm", "supported_args", "extra_args", "env_vars", "timeout", "model", "max_jobs"),
    *("supports_skip_git_check", "skip_git_check_position", "name", "replace"),
)
_RENDER_ORDER = (
    *("template", "output", "check", "server_name", "tools", "scan_dir", "types", "internal_args", "editor_config"),
    *("profile", "default_class", "mode", "python", "timeout", "cache"),
)
_PANEL_ORDER = ("prompt", "system_prompt", "timeout", "skip_git_repo_check", "agents", "cwd", "detach")
_MEET_ORDER = ("topic", "max_rounds", "timeout_per_round", "consensus_type", "agents", "cwd", "detach")
_REVIEW_ORDER = ("base", "focus", "timeout", "agents", "cwd", "detach")

INITIALIZE = Method("initialize", handshake.ClientHello, handshake.ServerHello, "The Client Hello.")
READY = Method("ready", handshake.Ready, handshake.Ready, "End the handshake.")
PING = Method("ping", daemon.NoParams, daemon.Pong, "Check the connection.")
DISCOVER = Method("rpc.discover", daemon.NoParams, dict[str, Any], "Get this document.", since="1.2.0")
DAEMON_STATUS = Method("daemon.status", daemon.NoParams, daemon.DaemonStatus, "Inspect the daemon.")
DAEMON_SHUTDOWN = Method("daemon.shutdown", daemon.ShutdownParams, daemon.ShutdownResult, "Stop the daemon.")
CANCEL_REQUEST = Method(
    "$/cancelRequest", notifications.CancelRequest, daemon.NoParams, "Cancel a request.", since=notifications.SINCE
)

AGENTS_LIST = Method("agents.list", agents.ListParams, agents.AgentList, "List the agents.", "agents")
AGENTS_RUN = Method(
    "agents.run", agents.RunParams, agents.Answer, "Ask an agent, and wait.", "agents", first_params=_RUN_ORDER
)
AGENTS_ADD = Method(
    "agents.add",
    agents.AddAgentParams,
    agents.AgentChange,
    "Add an agent.",
    "agents",
    since="1.2.0",
    first_params=_ADD_ORDER,
)
AGENTS_REMOVE = Method(
    "agents.remove", agents.RemoveAgentParams, agents.AgentChange, "Remove an agent.", "agents", since="1.2.0"
)
AGENTS_CHECK = Method(
    "agents.check", agents.CheckParams, agents.HealthReport, "Examine the agents.", "agents", since="1.3.0"
)
AGENTS_USAGE = Method(
    "agents.usage", usage.UsageParams, usage.UsageSummary, "Get usage and quotas.", "agents", since="1.4.0"
)
AGENTS_KEEP_WARM = Method(
    "agents.keep_warm", agents.WarmParams, agents.KeptWarm, "Start agents ahead.", "agents", since="1.4.0"
)

GEMINI_CONSULT = Method("gemini.consult", gemini.ConsultParams, gemini.Consultation, "Consult Gemini.", "gemini")
GEMINI_STATUS = Method(
    "gemini.status", gemini.StatusParams, gemini.GeminiStatus, "Get the settings and the log.", "gemini"
)
GEMINI_SET_AUTO_CONSULT = Method(
    "gemini.set_auto_consult", gemini.AutoConsultParams, gemini.AutoConsult, "Set the toggle.", "gemini"
)
GEMINI_DETECT = Method(
    "gemini.detect", gemini.DetectParams, gemini.Detection, "Look for doubt or risk.", "gemini", since="1.1.0"
)
GEMINI_AUTO_CONSULT = Method(
    "gemini.auto_consult",
    gemini.ReplyParams,
    gemini.AutoConsultation,
    "Consult if a reply calls for it.",
    "gemini",
    since="1.1.0",
)

JOBS_START = Method(
    "jobs.start", agents.RunParams, jobs.Job, "Ask an agent, and do not wait.", "jobs", first_params=_RUN_ORDER
)
JOBS_GET = Method("jobs.get", jobs.GetParams, jobs.JobPage, "Get a job and a page of its text.", "jobs")
JOBS_LIST = Method("jobs.list", jobs.JobListParams, jobs.JobList, "List jobs.", "jobs")
JOBS_CANCEL = Method("jobs.cancel", jobs.JobParams, jobs.Job, "End a job.", "jobs")
JOBS_WATCH = Method("jobs.watch", jobs.WatchParams, jobs.Job, "Stream a job's text.", "jobs")
JOBS_EVENTS = Method("jobs.events", jobs.EventsParams, jobs.EventPage, "Get a job's trail.", "jobs", since="1.2.0")
JOBS_DELETE = Method("jobs.delete", jobs.JobParams, jobs.Deleted, "Delete a job.", "jobs", since="1.2.0")
JOBS_RESUME = Method(
    "jobs.resume", jobs.JobParams, jobs.Job, "Go on with a job, and do not wait.", "jobs", since="1.3.0"
)
JOBS_STEER = Method("jobs.steer", jobs.SteerParams, jobs.Job, "Send a running agent a remark.", "jobs", since="1.3.0")
JOBS_SUBSCRIBE = Method(
    "jobs.subscribe", jobs.SubscribeParams, jobs.Subscribed, "Be told of every job's changes.", "jobs", since="1.3.0"
)

CONVERSATIONS_LIST = Method(
    "conversations.list",
    conversations.ConversationListParams,
    conversations.ConversationList,
    "List conversations.",
    "conversations",
)
CONVERSATIONS_GET = Method(
    "conversations.get", conversations.ConversationParams, conversations.Transcript, "Get one's turns.", "conversations"
)
CONVERSATIONS_REMOVE = Method(
    "conversations.remove", conversations.ConversationParams, jobs.Deleted, "Delete one, and its jobs.", "conversations"
)

PANELS_ASK = Method(
    "panels.ask", panels.AskPanelParams, panels.PanelAnswers, "Ask several agents.", "panels", first_params=_PANEL_ORDER
)
PANELS_MEET = Method(
    "panels.meet", panels.MeetParams, panels.Meeting, "Hold a meeting.", "panels", first_params=_MEET_ORDER
)
PANELS_REVIEW = Method(
    "panels.review", reviews.ReviewParams, reviews.Review, "Review changes.", "panels", first_params=_REVIEW_ORDER
)
PANELS_DISMISS = Method(
    "panels.dismiss", reviews.DismissParams, reviews.Dismissals, "Dismiss a finding.", "panels", since="1.1.0"
)
PANELS_DISMISSALS = Method(
    "panels.dismissals", reviews.DismissalsParams, reviews.Dismissals, "List the dismissed.", "panels", since="1.1.0"
)
PANELS_GET = Method("panels.get", jobs.JobParams, panels.Panel, "Get a panel's result so far.", "panels")

DELEGATION_START = Method(
    "delegation.start", delegation.DelegateParams, delegation.Delegation, "Have agents make a patch.", "delegation"
)
DELEGATION_GET = Method("delegation.get", jobs.JobParams, delegation.Delegation, "Get the result so far.", "delegation")
DELEGATION_DIFF = Method("delegation.diff", delegation.DiffParams, delegation.PatchPage, "Get a patch.", "delegation")
DELEGATION_APPLY = Method(
    "delegation.apply", delegation.ApplyParams, delegation.Applied, "Apply a patch.", "delegation"
)
DELEGATION_UNDO = Method("delegation.undo", jobs.JobParams, delegation.Applied, "Take a patch back.", "delegation")
DELEGATION_BRANCH = Method(
    "delegation.branch",
    delegation.BranchParams,
    delegation.Branch,
    "Make a branch with a patch as its last commit.",
    "delegation",
    since="1.1.0",
)
DELEGATION_CHECK = Method(
    "delegation.check",
    delegation.RecheckParams,
    delegation.Delegation,
    "Weigh the stored candidates again.",
    "delegation",
    since="1.1.0",
)
DELEGATION_INIT = Method(
    "delegation.init",
    delegation.InitParams,
    delegation.ProjectInit,
    "Try a project's check, and save it.",
    "delegation",
    since="1.1.0",
)

VERIFICATION_START = Method(
    "verification.start",
    verification.VerifyParams,
    verification.Verification,
    "Find out what the tests show about a change.",
    "verification",
)
VERIFICATION_GET = Method(
    "verification.get", jobs.JobParams, verification.Verification, "Get the result so far.", "verification"
)

REGISTRY_CONTEXT = Method(
    "registry.context", registry.RegistryParams, registry.Collected, "Collect the context.", "registry"
)
REGISTRY_CHECK = Method("registry.check", registry.RegistryParams, registry.Checked, "Look for drift.", "registry")
REGISTRY_RENDER = Method(
    "registry.render",
    registry.RenderParams,
    registry.Rendered,
    "Render a template.",
    "registry",
    first_params=_RENDER_ORDER,
)

EXECUTE_CODE = Method("execute_code", code.CodeParams, code.Execution, "Run Python.", "code")

METHODS: dict[str, Method[Any, Any]] = {m.name: m for m in list(globals().values()) if isinstance(m, Method)}

STARTS_A_JOB = frozenset(
    method.name
    for method in (
        *(AGENTS_RUN, JOBS_START, JOBS_RESUME, GEMINI_CONSULT),
        *(PANELS_ASK, PANELS_MEET, PANELS_REVIEW),
        *(DELEGATION_START, DELEGATION_CHECK, DELEGATION_INIT, VERIFICATION_START),
    )
)
"""The methods that are safe to send again with the same idempotency key."""

SAFE_TO_REPEAT = frozenset(
    method.name
    for method in (
        *(AGENTS_USAGE, GEMINI_STATUS, GEMINI_DETECT, CONVERSATIONS_LIST, CONVERSATIONS_GET),
        *(JOBS_GET, JOBS_LIST, JOBS_WATCH, JOBS_EVENTS, JOBS_CANCEL),
        *(PANELS_GET, PANELS_DISMISSALS, DELEGATION_GET, DELEGATION_DIFF, VERIFICATION_GET),
    )
)
"""The methods that are safe to send again without a key."""
