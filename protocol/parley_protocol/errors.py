"""The one error type, and the codes that it travels under."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any, Literal, Self, get_args


class Code(IntEnum):
    """An error's code. From 1000 up the work failed. The name in lower case is the usual `error_type`."""

    PARSE_ERROR = -32700
    INVALID_REQUEST = -32600
    METHOD_NOT_FOUND = -32601
    INVALID_PARAMS = -32602
    INTERNAL_ERROR = -32603
    NO_COMMON_PROTOCOL = -32001
    MISSING_CAPABILITY = -32002
    HANDSHAKE = -32003

    EXECUTION = 1000
    CLI_NOT_FOUND = 1001
    AUTHENTICATION = 1002
    RATE_LIMIT = 1003
    TIMEOUT = 1004
    EMPTY_RESPONSE = 1005
    TOO_LARGE = 1006
    CANCELLED = 1007
    INTERRUPTED = 1008
    UNAVAILABLE = 1009
    TRUNCATED = 1010
    FORBIDDEN = 1011
    CONFIGURATION = 1012
    STORAGE = 1013
    CONFLICT = 1014
    INVALID_ANSWER = 1015
    OVER_BUDGET = 1016


Refusal = Literal[
    "invalid_params",
    "not_found",
    "already_exists",
    "still_running",
    "not_running",
    "not_resumable",
    "not_a_repository",
    "bad_revision",
    "no_check",
    "no_patch",
    "no_best_candidate",
    "nothing_to_undo",
    "unsupported",
    "key_reused",
    "cursor_too_old",
]
"""The `error_type` of a request that is refused with the code `INVALID_PARAMS`."""

_TYPE_OF_CODE = {code.value: code.name.lower() for code in Code}


class ParleyError(Exception):
    """A JSON-RPC error. `message` names the cause and `suggestion` the cure."""

    def __init__(self, code: int, message: str, data: dict[str, Any] | None = None) -> None:
        super().__init__(code, message, data)
        self.code = int(code)
        self.message = message
        self.data = data or {}

    def __str__(self) -> str:
        return self.message

    @classmethod
    def failure(cls, code: Code, message: str, suggestion: str, **data: Any) -> Self:
        """Return the error for work that failed, with its `error_type`, its suggestion and any further data."""
        return cls(code, message, {"error_type": code.name.lower(), "suggestion": suggestion, **data})

    @classmethod
    def of_type(cls, error_type: str, message: str, suggestion: str, **data: Any) -> Self:
        """Return the error that a stored `error_type` stands for. A type that is unknown here gets `EXECUTION`."""
        is_refusal = error_type in get_args(Refusal)
        code = Code.INVALID_PARAMS if is_refusal else Code.__members__.get(error_type.upper(), Code.EXECUTION)
        return cls(code, message, {"error_type": error_type, "suggestion": suggestion, **data})

    @classmethod
    def invalid_params(cls, message: str) -> Self:
        return cls(Code.INVALID_PARAMS, f"Invalid params: {message}")

    @classmethod
    def invalid_request(cls, message: str, **data: Any) -> Self:
        return cls(Code.INVALID_REQUEST, f"Invalid Request: {message}", data)

    @property
    def error_type(self) -> str:
        return str(self.data.get("error_type", _TYPE_OF_CODE.get(self.code, "execution")))

    @property
    def typed_data(self) -> dict[str, Any]:
        """The `data` as it is sent, which always has an `error_type`."""
        return {"error_type": self.error_type, **self.data}

    @property
    def suggestion(self) -> str:
        return str(self.data.get("suggestion", ""))

    @property
    def partial_text(self) -> str:
        return str(self.data.get("partial_text", ""))


def closest(word: str, known: Iterable[str]) -> str | None:
    """Return the name that `word` was most likely meant to be, or None.

    That is one spelt much like it, or else one that has it as a part.
    """
    from difflib import get_close_matches

    word = word[:100].lower()
    names = list(known)
    longer = sorted((name for name in names if word in name.split("_")), key=len)
    return next(iter(get_close_matches(word, names, n=1) or longer), None)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence to append to an error about `word`, or an empty text when no name is close."""
    return f" Did you mean {name!r}?" if (name := closest(word, known)) else ""
