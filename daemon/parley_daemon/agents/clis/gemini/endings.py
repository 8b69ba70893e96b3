"""Finds out how the model's last reply ended, which gemini does not say. No prompt is stored, and nothing is sent.

With a key, gemini records each response as it ends. That would cost a Google log-in its quota and its administrator's
controls, so there the source is a local telemetry file, which gemini writes every five seconds and at its exit.
"""

import contextlib
import json
import re
import time
from pathlib import Path
from typing import Any

from parley_daemon.agents.clis.gemini.dotenv import own_folder
from parley_daemon.agents.clis.gemini.settings import Layers
from parley_daemon.agents.launch.cli_settings import value_at
from parley_daemon.agents.output.endings import Ending
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.turn import Launch, Turn

RESPONSES = "responses.jsonl"

_TELEMETRY = "telemetry.json"
_RETRIED = re.compile(rb'"event.name": "gemini_cli.(chat.content_retry|network_retry_attempt)"')
_TELEMETRY_SECONDS = 5.5
_LONG_REPLY_TOKENS = 4000  # no model's own output limit is lower


def ask_for_endings(launch: Launch, layers: Layers, folder: Path) -> None:
    """Change `launch` so that gemini records how each reply ends, in the private folder."""
    if not layers.uses_google_login:
        launch.args += ["--record-responses", str(folder / "tmp" / RESPONSES)]
    elif not (layers.value("telemetry.enabled") or layers.env.get("GEMINI_TELEMETRY_ENABLED")):  # never divert theirs
        launch.env |= {
            "GEMINI_TELEMETRY_ENABLED": "true",
            "GEMINI_TELEMETRY_TARGET": "local",
            "GEMINI_TELEMETRY_OUTFILE": str(folder / "tmp" / _TELEMETRY),
            "GEMINI_TELEMETRY_LOG_PROMPTS": "false",
            "GEMINI_TELEMETRY_TRACES_ENABLED": "false",
        }


def one_shot_ending(turn: Turn, folder: Path, reply: Reply) -> Ending | None:
    """Return how the last reply of a one-shot run ended.

    gemini gives no sign there when it starts a reply over, so the reply's real text is returned too.
    """
    if recorded := _recorded(folder):
        return recorded[-1]
    ending = _from_telemetry(folder, reply)
    if ending and _RETRIED.search((folder / "tmp" / _TELEMETRY).read_bytes()):
        return Ending(ending.finish_reason, _last_in_chat_record(turn, reply))
    return ending


def warm_ending(turn: Turn, folder: Path, reply: Reply) -> Ending | None:
    """Return how a session's last reply ended. The record names no sessions, so a reply is found by its text."""
    if recorded := _recorded(folder):
        return next((each for each in reversed(recorded) if reply.last_message.has_text(each.text or "")), None)
    is_long = reply.usage is not None and reply.usage.usage.output_tokens >= _LONG_REPLY_TOKENS
    if reply.retries and _was_thrown_away(turn, reply):  # telemetry reports a missing finish reason as "stop"
        return Ending(None)
    if is_long and (folder / "tmp" / _TELEMETRY).exists():
        time.sleep(_TELEMETRY_SECONDS)
        return _from_telemetry(folder, reply)
    return None


def _recorded(folder: Path) -> list[Ending]:
    endings = []
    for record in _json_lines(folder / "tmp" / RESPONSES):
        if value_at(record, "method") == "generateContentStream":
            with contextlib.suppress(LookupError, TypeError, AttributeError):
                endings.append(
                    _ending_of([chunk["candidates"][0] for chunk in record["response"] if chunk.get("candidates")])
                )
    return endings


def _ending_of(candidates: list[dict[str, Any]]) -> Ending:
    parts = [part for candidate in candidates for part in value_at(candidate, "content.parts") or ()]
    text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    reasons = [candidate["finishReason"] for candidate in candidates if candidate.get("finishReason")]
    return Ending(reasons[-1] if reasons else None, text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _from_telemetry(folder: Path, reply: Reply) -> Ending | None:
    ending = None
    with contextlib.suppress(OSError):
        for record in re.findall(
            r"^\{$.*?^\}$", (folder / "tmp" / _TELEMETRY).read_text("utf-8", "replace"), re.M | re.S
        ):
            with contextlib.suppress(ValueError, LookupError, TypeError):
                facts = json.loads(record)["attributes"] if '"gemini_cli.api_response"' in record else {}
                if facts["session.id"] == reply.session_id and facts.get("role", "main") == "main":
                    ending = Ending(facts["finish_reasons"][-1] if facts["finish_reasons"] else None)
    return ending


def _was_thrown_away(turn: Turn, reply: Reply) -> bool:
    """Return whether gemini has rejected the last reply.

    It keeps a reply in its chat record only if it found it sound, and then without any HTML comments.
    """
    kept = _last_in_chat_record(turn, reply)
    message = reply.last_message
    return kept is not None and not (kept and (kept[:20] in message.head or kept[-20:] in message.tail))


def _last_in_chat_record(turn: Turn, reply: Reply) -> str | None:
    """Return the last reply in gemini's chat record: "" if it has none, and None if there is no record."""
    paths = sorted(own_folder(turn).glob(f"tmp/*/chats/session-*-{(reply.session_id or '')[:8]}.jsonl"))
    if not paths:
        return None
    entries = _json_lines(paths[-1])
    said = [value_at(entry, "content") for entry in entries if value_at(entry, "type") == "gemini"]
    return said[-1] if said and isinstance(said[-1], str) else ""


def _json_lines(path: Path) -> list[Any]:
    values = []
    with contextlib.suppress(OSError):
        for line in path.read_bytes().splitlines():
            with contextlib.suppress(ValueError):
                values.append(json.loads(line))
    return values
