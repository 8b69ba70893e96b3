"""The JSON Schema of the types that come with Python and with Pydantic, and of their constraints."""

from typing import Any

from parley_registry.records import Schema

JSON_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "NoneType": "null"}

_FORMATS = {
    "date-time": ("datetime", "AwareDatetime", "NaiveDatetime", "PastDatetime", "FutureDatetime"),
    "date": ("date", "PastDate", "FutureDate"),
    "time": ("time",),
    "duration": ("timedelta",),
    "uuid": ("UUID",),
    "uuid4": ("UUID4",),
    "email": ("EmailStr",),
    "binary": ("bytes", "StrictBytes"),
    "base64": ("Base64Str", "Base64Bytes"),
    "path": ("Path", "PurePath", "PosixPath", "PurePosixPath", "NewPath"),
    "file-path": ("FilePath",),
    "directory-path": ("DirectoryPath",),
    "regex": ("Pattern",),
    "ipv4": ("IPv4Address",),
    "ipv6": ("IPv6Address",),
    "ipvanyaddress": ("IPvAnyAddress",),
}
_URL = {"type": "string", "format": "uri", "minLength": 1}
_SIGNS = {"Positive": "exclusiveMinimum", "Negative": "exclusiveMaximum", "NonNegative": "minimum"}
_SIGNS["NonPositive"] = "maximum"

SCHEMAS: dict[str, Schema] = {
    **{name: {} for name in ("Any", "object", "JsonValue")},
    **{name: {"type": kind} for name, kind in JSON_TYPES.items()},
    **{f"Strict{name.title()}": {"type": JSON_TYPES[name]} for name in ("str", "int", "float", "bool")},
    **{f"{sign}Int": {"type": "integer", bound: 0} for sign, bound in _SIGNS.items()},
    **{f"{sign}Float": {"type": "number", bound: 0} for sign, bound in _SIGNS.items()},
    **{name: {"type": "string", "format": form} for form, names in _FORMATS.items() for name in names},
    **dict.fromkeys(("AnyUrl", "AnyHttpUrl", "FileUrl", "FtpUrl", "AnyWebsocketUrl", "RedisDsn"), _URL),
    **dict.fromkeys(("HttpUrl", "WebsocketUrl"), _URL | {"maxLength": 2083}),
    "None": {"type": "null"},
    "LiteralString": {"type": "string"},
    "FiniteFloat": {"type": "number"},
    "SecretStr": {"type": "string", "format": "password", "writeOnly": True},
    "Decimal": {"anyOf": [{"type": "number"}, {"type": "string"}]},
    "BaseModel": {"type": "object", "properties": {}},
}

_BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
_NUMBER_RULES = _BOUNDS | {"multiple_of": "multipleOf"}
_RULES = {
    "integer": _NUMBER_RULES,
    "number": _NUMBER_RULES,
    "string": {"min_length": "minLength", "max_length": "maxLength", "pattern": "pattern"},
    "array": {"min_length": "minItems", "max_length": "maxItems"},
    "object": {"min_length": "minProperties", "max_length": "maxProperties"},
}


def constrained(schema: Schema, options: dict[str, Any]) -> Schema:
    """Return `schema` with the constraints among `options` added. In a union, each member gets those of its type."""
    if "anyOf" in schema:
        return schema | {"anyOf": [constrained(each, options) for each in schema["anyOf"]]}
    rules = _RULES.get(schema.get("type", ""), {})
    return schema | {rule: options[key] for key, rule in rules.items() if options.get(key) is not None}
