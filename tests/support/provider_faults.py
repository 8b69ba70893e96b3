"""Builds the errors that providers send when a quota is spent, a model is unknown, and so on."""

import time

from support.model_stub import Fault

RESET = (int(time.time()) // 3600 + 3) * 3600


def error(status, kind, message, headers=None, **more):
    body = {"type": "error", "error": {"type": kind, "code": kind, "message": message, **more}}
    return Fault(status, body, headers or {})


def google_error(status, name, message, *details):
    return Fault(status, {"error": {"code": status, "status": name, "message": message, "details": list(details)}})


def failed_response(code, message):
    return Fault(200, {"type": "response.failed", "response": {"error": {"code": code, "message": message}}})


def claude_limit(claim):
    facts = {"status": "rejected", "reset": RESET, "representative-claim": claim}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in facts.items()}
    return error(429, "rate_limit_error", "Rate limited", headers)


def codex_limit(reached=None):
    headers = {"x-codex-rate-limit-reached-type": reached} if reached else {}
    return error(429, "usage_limit_reached", "The usage limit has been reached", headers, resets_at=RESET)


def gemini_limit():
    left = RESET - int(time.time())
    delay = f"{left // 3600}h{left // 60 % 60}m{left % 60}s"
    facts = {"reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"}
    info = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", **facts, "metadata": {"quotaResetDelay": delay}}
    message = f"You have exhausted your capacity on this model. Your quota will reset after {delay}."
    return google_error(429, "RESOURCE_EXHAUSTED", message, info)


def qwen_limit():
    reset = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(RESET))
    return error(429, "insufficient_quota", f"Your week quota has been exhausted. The quota will reset at {reset}.")


SPENT = {"claude": lambda: claude_limit("five_hour"), "codex": codex_limit, "gemini": gemini_limit, "qwen": qwen_limit}

WINDOWS = {
    "anthropic-ratelimit-unified-status": "allowed",
    "anthropic-ratelimit-unified-5h-utilization": 0.42,
    "anthropic-ratelimit-unified-5h-reset": RESET,
    "x-codex-primary-used-percent": 42,
    "x-codex-primary-window-minutes": 300,
    "x-codex-primary-reset-at": RESET,
}
