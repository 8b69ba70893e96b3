"""Messages of the `gemini` capability."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from parley_protocol.agents import Attachments, Command, ConversationName, Fallback, Files, ModelName, Seconds
from parley_protocol.params import Params


class GeminiConfig(Struct, frozen=True):
    """The `[gemini]` table, and the keys of a project's gemini-config.json."""

    enabled: bool = True
    auto_consult: bool = True
    cli_command: Command = "gemini"
    timeout: Seconds = 300
    rate_limit_delay: Annotated[float, Meta(ge=0, le=3600)] = 2.0
    max_context_length: Annotated[int, Meta(ge=0)] = 100_000
    log_consultations: bool = True
    sandbox_mode: bool = False
    debug_mode: bool = False
    model: ModelName | None = None


class ConsultParams(Params, frozen=True):
    """The parameters of `gemini.consult`."""

    query: str
    context: str = ""
    comparison_mode: Annotated[bool, Meta(description="Ask for analysis, advice, concerns and alternatives.")] = True
    force_consult: Annotated[bool, Meta(description="Consult even where `enabled` is false.")] = False
    cwd: str | None = None
    fallback: Fallback = None
    conversation: ConversationName | None = None
    files: Files = []
    attachments: Attachments = []


class Consultation(Struct, omit_defaults=True):
    """The result of `gemini.consult`. One that fails is a result too, with `status` "error"."""

    status: Literal["success", "error", "disabled"]
    timestamp: str
    consultation_id: str | None = None
    response: str | None = None
    execution_time: float | None = None
    model: str | None = None
    context_truncated: bool = False
    message: str | None = None
    error: str | None = None
    error_type: str | None = None
    suggestion: str | None = None
    partial_text: str | None = None
    agent: str | None = None
    resets_at: str | None = None
    warnings: list[str] = []


class StatusParams(Params, frozen=True):
    """The parameters of `gemini.status`."""

    cwd: str | None = None


class LogEntry(Struct):
    """One past consultation."""

    id: str
    timestamp: str
    query: str
    status: Literal["success", "error"]
    execution_time: float


class GeminiStatus(GeminiConfig, frozen=True, kw_only=True):
    """The settings in force for `cwd`, and what has been asked."""

    total_consultations: int
    successful_consultations: int
    failed_consultations: int
    last_consultation: str | None
    consultations: list[LogEntry]
    warnings: list[str]


class AutoConsultParams(Params, frozen=True):
    """The parameters of `gemini.set_auto_consult`."""

    enable: Annotated[bool | None, Meta(description="Left out, the toggle flips.")] = None
    cwd: str | None = None


class AutoConsult(Struct):
    """The result of `gemini.set_auto_consult`."""

    auto_consult: bool
    message: str


class DetectParams(Params, frozen=True):
    """The parameters of `gemini.detect`."""

    text: str


class Detection(Struct):
    """What the detector found. Each pattern reads "class: words", and `has_uncertainty` is true for any class."""

    has_uncertainty: bool
    found_patterns: list[str]
    warnings: list[str] = []


class ReplyParams(Params, frozen=True):
    """The parameters of `gemini.auto_consult`: the reply with which a host's turn is about to end."""

    reply: str
    question: str = ""
    cwd: str | None = None
    turn: Annotated[str | None, Meta(description="An id of the host's turn. Each gets one consultation.")] = None


class AutoConsultation(Struct):
    """The result of `gemini.auto_consult`: a consultation, or why there was none."""

    found_patterns: list[str]
    consultation: Consultation | None = None
    skipped: str | None = None
