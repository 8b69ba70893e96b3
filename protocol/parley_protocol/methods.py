"""Every method, declared once. The daemon routes by these, clients call by them, and `schemas` describes them."""

from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from parley_protocol import agents, config, daemon, gemini, handshake, jobs, notifications, panels
from parley_protocol.errors import ParleyError, did_you_mean

P = TypeVar("P", bound=Struct)
R = TypeVar("R")


class Method(Struct, Generic[P, R], frozen=True):
    """`since` is a version of the method's capability, or else of the protocol. Only a capability needs a handshake."""

    name: str
    params: type[P]
    result: type[R]
    capability: str | None = None
    since: str = "1.0.0"

    def read_params(self, by_position: tuple[Any, ...], by_name: dict[str, Any]) -> P:
        fields = self.params.__struct_fields__
        if len(by_position) > len(fields):
            raise ParleyError.invalid_params(f"{self.name} takes at most {len(fields)} parameters.")
        given = dict(zip(fields, by_position, strict=False)) if by_position else by_name
        try:
            return msgspec.convert(given, self.params)
        except (msgspec.ValidationError, UnicodeError):
            return self._read_carefully(given)

    def _read_carefully(self, given: dict[str, Any]) -> P:
        fields = self.params.__struct_fields__
        if self.params.__struct_config__.forbid_unknown_fields:
            for name in given.keys() - fields:
                hint = did_you_mean(name, fields)
                raise ParleyError.invalid_params(f"{self.name} has no parameter {name[:100]!r}.{hint}")
        # JSON Schema counts 1.0 as an integer, and msgspec does not.
        whole = {name: int(v) for name, v in given.items() if isinstance(v, float) and v.is_integer()}
        try:
            return msgspec.convert(given | whole, self.params)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise ParleyError.invalid_params(str(error)[:500]) from None


INITIALIZE = Method("initialize", handshake.ClientHello, handshake.ServerHello)
READY = Method("ready", handshake.Ready, handshake.Ready)
PING = Method("ping", daemon.NoParams, daemon.Pong)
DAEMON_STATUS = Method("daemon.status", daemon.NoParams, daemon.DaemonStatus)
DAEMON_SHUTDOWN = Method("daemon.shutdown", daemon.ShutdownParams, daemon.ShutdownResult)
CANCEL_REQUEST = Method("$/cancelRequest", notifications.CancelRequest, daemon.NoParams, since=notifications.SINCE)

AGENTS_LIST = Method("agents.list", agents.ListParams, agents.AgentList, "agents")
AGENTS_RUN = Method("agents.run", agents.RunParams, agents.Answer, "agents")
AGENTS_ADD = Method("agents.add", config.AddAgentParams, config.AgentChange, "agents", since="1.2.0")
AGENTS_REMOVE = Method("agents.remove", config.RemoveAgentParams, config.AgentChange, "agents", since="1.2.0")

GEMINI_CONSULT = Method("gemini.consult", gemini.ConsultParams, gemini.Consultation, "gemini")
GEMINI_STATUS = Method("gemini.status", gemini.StatusParams, gemini.GeminiStatus, "gemini")
GEMINI_SET_AUTO_CONSULT = Method("gemini.set_auto_consult", gemini.AutoConsultParams, gemini.AutoConsult, "gemini")
GEMINI_DETECT = Method("gemini.detect", gemini.DetectParams, gemini.Detection, "gemini", since="1.1.0")
GEMINI_AUTO_CONSULT = Method(
    "gemini.auto_consult", gemini.ReplyParams, gemini.AutoConsultation, "gemini", since="1.1.0"
)

JOBS_START = Method("jobs.start", agents.RunParams, jobs.Job, "jobs")
JOBS_GET = Method("jobs.get", jobs.GetParams, jobs.JobPage, "jobs")
JOBS_LIST = Method("jobs.list", jobs.JobListParams, jobs.JobList, "jobs")
JOBS_CANCEL = Method("jobs.cancel", jobs.JobParams, jobs.Job, "jobs")
JOBS_WATCH = Method("jobs.watch", jobs.JobParams, jobs.Job, "jobs")

PANELS_ASK = Method("panels.ask", panels.AskPanelParams, panels.PanelAnswers, "panels")
PANELS_MEET = Method("panels.meet", panels.MeetParams, panels.Meeting, "panels")
PANELS_REVIEW = Method("panels.review", panels.ReviewParams, panels.Review, "panels")
PANELS_GET = Method("panels.get", jobs.JobParams, panels.Panel, "panels")

METHODS: dict[str, Method[Any, Any]] = {m.name: m for m in list(globals().values()) if isinstance(m, Method)}
