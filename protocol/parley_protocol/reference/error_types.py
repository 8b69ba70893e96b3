"""What each `error_type` means, and which methods can fail with it."""

from parley_protocol import methods

MEANINGS = {
    "parse_error": "The message is not JSON",
    "invalid_request": "The message is not a request",
    "method_not_found": "There is no such method",
    "internal_error": "A fault in Parley",
    "no_common_protocol": "The client and the daemon have no protocol version in common",
    "missing_capability": "A capability, or a protocol version, is needed and was not negotiated",
    "handshake": "The handshake is missing, repeated or out of order, or the session id is wrong",
    "invalid_params": "A parameter is missing, unknown or wrong",
    "not_found": "There is no such job, conversation, finding or file",
    "already_exists": "The name is taken",
    "still_running": "The job has not ended yet",
    "not_running": "No agent of the job is at work",
    "not_resumable": "The job cannot go on",
    "not_a_repository": "The folder is not in a git repository that Parley can work in",
    "bad_revision": "A commit or a range cannot be found",
    "no_check": "No command for the project's tests is known",
    "no_patch": "The job has no patch",
    "no_best_candidate": "No candidate of the delegation qualifies",
    "nothing_to_undo": "The patch is not applied",
    "unsupported": "The agent cannot take an option or an image",
    "key_reused": "The idempotency key was used for another request",
    "cursor_too_old": "The changes after the cursor are not all kept",
    "execution": "The CLI failed in a way that has no type of its own",
    "cli_not_found": "There is no such agent, or it is not installed",
    "authentication": "There is no log-in, or it has expired",
    "rate_limit": "The quota is spent",
    "timeout": "The time-out has passed",
    "empty_response": "The agent gave no answer",
    "too_large": "A limit was hit",
    "cancelled": "The request or its job was cancelled",
    "interrupted": "The daemon stopped",
    "unavailable": "The provider cannot be reached, or the daemon is stopping",
    "truncated": "The answer was cut off",
    "forbidden": "It is beyond the session's access, its folders or the depth limit",
    "configuration": "A file cannot be read, or a model is unknown",
    "storage": "The disk is full, or the database cannot be used",
    "conflict": "A patch does not fit the files",
    "invalid_answer": "The answer does not fit the schema",
    "over_budget": "`max_tokens` or `max_seconds` was reached",
}

_ANY_METHOD = ("invalid_params", "handshake", "internal_error")
_ANY_CAPABILITY = ("missing_capability", "cancelled", "unavailable", "configuration", "storage", "forbidden")
_STARTING = ("key_reused", "too_large", "interrupted", "execution")
_CHOOSING_AN_AGENT = ("cli_not_found", "unsupported", "rate_limit")
_ASKING = (*_CHOOSING_AN_AGENT, "authentication", "timeout", "empty_response", "truncated", "invalid_answer")
_IN_A_REPOSITORY = ("not_a_repository", "cli_not_found", "execution", "timeout", "too_large")
_TAKING_A_PATCH = ("not_found", "still_running", "no_patch", "no_best_candidate")
_WITH_A_PATCH = (*_IN_A_REPOSITORY, *_TAKING_A_PATCH, "conflict")
_RUNNING_PYTHON = ("execution", "timeout", "too_large")

_OWN = {
    methods.INITIALIZE: ("no_common_protocol", "missing_capability"),
    methods.AGENTS_RUN: (*_ASKING, "over_budget"),
    methods.AGENTS_REMOVE: ("cli_not_found",),
    methods.AGENTS_ADD: ("cli_not_found",),
    methods.GEMINI_CONSULT: _CHOOSING_AN_AGENT,
    methods.GEMINI_AUTO_CONSULT: _RUNNING_PYTHON,
    methods.GEMINI_DETECT: _RUNNING_PYTHON,
    methods.JOBS_START: _CHOOSING_AN_AGENT,
    methods.JOBS_GET: ("not_found",),
    methods.JOBS_LIST: ("not_found",),
    methods.JOBS_CANCEL: ("not_found",),
    methods.JOBS_WATCH: ("not_found",),
    methods.JOBS_EVENTS: ("not_found",),
    methods.JOBS_DELETE: ("not_found", "still_running"),
    methods.JOBS_RESUME: (*_CHOOSING_AN_AGENT, *_WITH_A_PATCH, "not_resumable", "bad_revision"),
    methods.JOBS_STEER: ("not_found", "not_running", "cli_not_found", "too_large"),
    methods.JOBS_SUBSCRIBE: ("cursor_too_old",),
    methods.CONVERSATIONS_GET: ("not_found",),
    methods.CONVERSATIONS_REMOVE: ("not_found", "still_running"),
    methods.PANELS_ASK: ("cli_not_found",),
    methods.PANELS_MEET: ("cli_not_found",),
    methods.PANELS_REVIEW: (*_WITH_A_PATCH, "bad_revision"),
    methods.PANELS_DISMISS: (*_IN_A_REPOSITORY, "not_found"),
    methods.PANELS_DISMISSALS: _IN_A_REPOSITORY,
    methods.PANELS_GET: ("not_found",),
    methods.DELEGATION_START: (*_WITH_A_PATCH, *_CHOOSING_AN_AGENT),
    methods.DELEGATION_GET: ("not_found",),
    methods.DELEGATION_DIFF: (*_TAKING_A_PATCH, *_IN_A_REPOSITORY),
    methods.DELEGATION_APPLY: _WITH_A_PATCH,
    methods.DELEGATION_UNDO: (*_WITH_A_PATCH, "nothing_to_undo"),
    methods.DELEGATION_BRANCH: (*_WITH_A_PATCH, "already_exists"),
    methods.DELEGATION_CHECK: (*_WITH_A_PATCH, "no_check"),
    methods.DELEGATION_INIT: (*_IN_A_REPOSITORY, "no_check"),
    methods.VERIFICATION_START: (*_WITH_A_PATCH, "bad_revision", "no_check"),
    methods.VERIFICATION_GET: ("not_found",),
    methods.REGISTRY_CONTEXT: _RUNNING_PYTHON,
    methods.REGISTRY_CHECK: _RUNNING_PYTHON,
    methods.REGISTRY_RENDER: _RUNNING_PYTHON,
    methods.EXECUTE_CODE: (*_RUNNING_PYTHON, "interrupted"),
}


def error_types_of(name: str) -> list[str]:
    """Return the types of error that the method of that name can answer with."""
    method = methods.METHODS[name]
    found = {*_ANY_METHOD, *_OWN.get(method, ())}
    found.update(_ANY_CAPABILITY if method.capability else ())
    found.update(_STARTING if name in methods.STARTS_A_JOB else ())
    return [error_type for error_type in MEANINGS if error_type in found]
