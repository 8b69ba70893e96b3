"""Tells the CLIs' errors apart by their wording."""

import itertools
import re

from parley_protocol.errors import Code, ParleyError

# A bare number could be a line of a stack trace or a port, so a status needs a word before it.
_STATUS = r"(?:^|(?:status|code|error|http)[\W_]{1,4})"
_STATUS_CODE = re.compile(rf"{_STATUS}([45]\d\d)\b", re.I | re.M)
_WORDINGS = {
    Code.TOO_LARGE: r"prompt is too long|exceeds the maximum|hard limit|context.(length|window)|range of input length",
    Code.CONFIGURATION: r"model.{0,100}(not exist|not found|not supported)|model.?not.?found|(unknown|invalid) model"
    r"|requested entity was not found",
    Code.RATE_LIMIT: r"rate.?limit(?!\w*\.\w|: *\d|er)|usage limit|hit your .{0,20}limit"
    r"|(exceed|exhaust|insufficient|out of|reached|no more).{0,40}(?<!disk )quota"
    r"|(?<!disk )quota.{0,60}(exceed|exhaust|reached|spent|used up|reset)"
    r"|resource.exhausted|too many requests|credit balance"
    r"|out of credits|spend cap|exhausted your capacity",
    Code.AUTHENTICATION: r"unauthori[sz]ed|unauthenticated|authenticat|not logged in|log ?in again"
    r"|sign in again|oauth.{0,80}discontinued|(?<!\S)/login|auth (method|type)|token.{0,20}expired"
    r"|missing environment variable"
    r"|(invalid|missing|incorrect|expired|\bno\b|\bset\b|provide|specify).{0,60}api.?key"
    r"|api.?key.{0,40}(invalid|missing|\bnot\b|expired|required|incorrect|must)",
    Code.UNAVAILABLE: rf"{_STATUS}5\d\d\b|connection (error|failed|refused)|fetch failed|ECONN|ENOTFOUND|ETIMEDOUT"
    r"|high demand|overloaded|error sending request|stream disconnected|at capacity"
    r"|internal (server error|error encountered)",
    Code.TRUNCATED: r"incomplete response|output token maximum|finish.reason|malformed.function.call",
}
# What a crash quotes of a program says nothing about the provider: source lines, files' names, names in quotes.
_QUOTED_CODE = re.compile(
    r'^ *File ".*\n( {4}.*\n)*'
    r"|(?<!\S)\S*\.(py|[cm]?[jt]sx?|rs|go|rb|java|sh|c|cpp|h|json|toml|ya?ml|md|txt)\b(?!\()\S*"
    r"|(NameError|AttributeError|KeyError|ImportError|ModuleNotFoundError|FileNotFoundError|SyntaxError|ReferenceError)"
    r": (?!.*API_KEY).*",
    re.M,
)
_LOGIN_PROMPT = re.compile(
    r"(please|to|must|need to) (log|sign) ?in|(log|sign) ?in (required|to continue|at|with)|authenticat"
    r"|(enter|paste).{0,30}(api.?key|token|password|code)|(open|visit).{0,80}https?://|waiting for auth",
    re.I,
)
_PATTERNS = {code: re.compile(wording, re.I | re.M) for code, wording in _WORDINGS.items()}
_UNKNOWN_FLAG = re.compile(r"(unknown|unexpected|unrecognized) (argument|option|feature|configuration field)", re.I)
_CONFLICTING_FLAGS = re.compile(
    r"mutually exclusive|--\w.{0,120}cannot be (used|combined)|cannot (use|specify) both", re.I
)
_OVERLOADED = re.compile("at capacity|overloaded|high demand", re.I)
_NO_INTERPRETER = re.compile(r"env: \W?(\w+)\W?: No such file")
_LOST_SESSION = re.compile(
    r"no (conversation|rollout|saved session|previous sessions?) found|error resuming session", re.I
)

_SUGGESTIONS = {
    Code.RATE_LIMIT: "Wait for the quota to come back, or ask another agent.",
    Code.UNAVAILABLE: "Check the network and the provider's status, or ask another agent.",
    Code.CONFIGURATION: "Check the model's name, in the request or in config.toml, and that your account has it.",
    Code.TOO_LARGE: "Send less, or name the files and let the agent read them.",
    Code.INVALID_ANSWER: "Ask again, or with a simpler schema. What it said is kept with the job.",
    Code.TRUNCATED: "What arrived is in `partial_text`. Ask again, for a shorter answer.",
    Code.FORBIDDEN: "Tell it to do without that tool. It must stay in its folder, and needs write access to edit.",
    Code.EMPTY_RESPONSE: "Ask again in other words, or ask another agent.",
}


class FlagRejected(ParleyError):
    """The CLI does not know one of the flags that it was started with."""


class SessionLost(ParleyError):
    """The CLI no longer has the conversation that it was told to resume."""


def error_class(detail: str) -> type[ParleyError]:
    """Return the class of error for something that a CLI reported, by its wording."""
    if is_rejected_flag(detail):
        return FlagRejected
    return SessionLost if _LOST_SESSION.search(detail) else ParleyError


def classify(detail: str) -> Code:
    """Return the error code for something that a CLI reported: by its HTTP status, and else by its wording."""
    if is_rejected_flag(detail):  # the usage text that follows mentions keys and limits
        return Code.EXECUTION
    detail = _QUOTED_CODE.sub("", detail[:10_000])
    by_status = (code_of_status(int(status)) for status in _STATUS_CODE.findall(detail))
    by_wording = (code for code, pattern in _PATTERNS.items() if pattern.search(detail))
    return next(filter(None, itertools.chain(by_status, by_wording)), Code.EXECUTION)


def code_of_status(status: int) -> Code | None:
    """Return the error code for an HTTP status, or None if that leaves the cause open.

    500 does, since gemini says it for any error that has no status.
    """
    decisive = {401: Code.AUTHENTICATION, 403: Code.AUTHENTICATION, 413: Code.TOO_LARGE, 429: Code.RATE_LIMIT}
    return Code.UNAVAILABLE if 500 < status < 600 else decisive.get(status)


def asks_for_login(printed: str) -> bool:
    return bool(_LOGIN_PROMPT.search(printed))


def is_rejected_flag(detail: str) -> bool:
    return bool(_UNKNOWN_FLAG.search(detail)) or is_conflict_of_flags(detail)


def is_conflict_of_flags(detail: str) -> bool:
    return bool(_CONFLICTING_FLAGS.search(detail))


def suggestion_for(code: Code, detail: str) -> str:
    if is_rejected_flag(detail):
        return "It refuses a flag that Parley never runs it without; `parley doctor` shows its version."
    if missing := _NO_INTERPRETER.search(detail):
        return f"Install {missing[1]}, which it needs."
    if code == Code.UNAVAILABLE and _OVERLOADED.search(detail):
        return "The provider is busy. Ask again soon, or ask another model or agent."
    return _SUGGESTIONS.get(code, "Run the CLI by hand in the same folder to see the whole error.")
