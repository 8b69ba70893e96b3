"""JSON to values and back, with the rough edges of real input taken off.

JavaScript clients send half an emoji, and Python spells a path that is not UTF-8 with lone surrogates.
msgspec refuses both, so the standard library takes over on that path only.
"""

import json
import re
from typing import Any, NoReturn

import msgspec

from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS

_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode


def repair(text: str) -> str:
    """Return `text` with each lone surrogate replaced, so that it can be encoded as UTF-8."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def encode(message: object, *, exact: bool = False) -> bytes:
    """Return a message as JSON, with any lone surrogates replaced.

    With `exact` they are sent as escapes instead, which the daemon reads but strict parsers refuse.
    """
    try:
        return _encode(message)
    except UnicodeEncodeError:
        return repair(json.dumps(msgspec.to_builtins(message), ensure_ascii=exact)).encode()


def decode(data: bytes | bytearray) -> Any:
    """Parse JSON. Bad syntax, and nesting beyond the limit, raise the error to answer with."""
    try:
        value = _parse(data)
    except RecursionError:
        _refuse_depth()
    except ValueError as error:
        raise ParleyError(Code.PARSE_ERROR, f"Parse error: {error}") from None
    if data.count(b"{") + data.count(b"[") > LIMITS.nesting_depth and _too_deep(value):
        _refuse_depth()
    return value


def _parse(data: bytes | bytearray) -> Any:
    try:
        return _decode(data)
    except msgspec.DecodeError as error:
        if _ESCAPED_SURROGATE.search(data):
            return json.loads(data.decode(), parse_constant=_refuse_constant)
        raise ValueError(str(error)) from None


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(LIMITS.nesting_depth):
        level = [
            child
            for parent in level
            if isinstance(parent, (dict, list))
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return False
    return True


def _refuse_depth() -> NoReturn:
    message = f"the message is nested more than {LIMITS.nesting_depth} levels deep"
    raise ParleyError.invalid_request(message, limit="nesting_depth") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
