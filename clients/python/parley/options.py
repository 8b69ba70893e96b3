"""The options of the client's methods, and how they become a request's parameters."""

import base64
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

import msgspec

from parley.connection import OnProgress
from parley.shared_options import SharedOptions
from parley_protocol import agents
from parley_protocol.errors import ParleyError
from parley_protocol.evidence import Verdict
from parley_protocol.handshake import Access
from parley_protocol.registry import Mode
from parley_protocol.reviews import Severity

StrPath = str | os.PathLike[str]


class RequestOptions(TypedDict, total=False):
    """What any call that starts a job takes. Give an `idempotency_key` to get the same job from a later process."""

    labels: Mapping[str, str]
    idempotency_key: str


class Bounds(TypedDict, total=False):
    """For a run that nobody watches."""

    max_tokens: int | None
    max_seconds: float | None
    wait_for_quota: bool


class AskOptions(SharedOptions, RequestOptions, total=False):
    """The parameters of `agents.run`. `cwd` defaults to the current folder; with None the agent gets an empty one."""

    agent: str | None
    cwd: StrPath | None
    model: str | None
    access: Access
    conversation: str | None
    resume: bool
    args: list[str]


class PanelOptions(RequestOptions, total=False):
    """What all panels take. `agents` defaults to the installed ones, and with `detach` a call returns at once."""

    agents: Sequence[str]
    cwd: StrPath | None
    detach: bool
    on_progress: OnProgress | None


class AskPanelOptions(PanelOptions, SharedOptions, total=False):
    """The parameters of `panels.ask`."""


class MeetOptions(PanelOptions, Bounds, total=False):
    """The parameters of `panels.meet` that `meet` does not name."""


class ReviewOptions(PanelOptions, Bounds, total=False):
    """The parameters of `panels.review`."""

    base: str | None
    with_uncommitted: bool
    staged: bool
    commit: str | None
    range: str | None
    patch: str | None
    paths: list[str]
    exclude: list[str]
    focus: str
    timeout: float | None
    require: int | Literal["all"] | None
    fail_on: Severity | None
    reproduced_only: bool
    prove: bool
    prover: str | None
    max_proofs: int
    fallback: list[str] | None
    job: str | None
    intent: str
    check: str | None
    check_timeout: float
    fix: bool
    rounds: int


class DelegateOptions(PanelOptions, Bounds, total=False):
    """The parameters of `delegation.start`. `agents` and `check` default to the project's."""

    best_of: int | None
    check: str | None
    no_check: bool
    retries: int
    judge: str | None
    continue_from: str | None
    timeout: float | None
    check_timeout: float
    fallback: list[str] | None
    at_least: Verdict | None
    no_cross: bool
    first: bool
    review: list[str]
    rounds: int


class VerifyOptions(RequestOptions, total=False):
    """The parameters of `verification.start`. With no change named, it is all that is uncommitted."""

    cwd: StrPath
    check: str | None
    staged: bool
    commit: str | None
    range: str | None
    base: str | None
    patch: str | None
    job: str | None
    check_timeout: float
    detach: bool
    on_progress: OnProgress | None


class RegistryOptions(TypedDict, total=False):
    """The parameters of `registry.context`. Paths are taken from the current folder."""

    server_name: str
    tools: StrPath
    scan_dir: StrPath
    types: Sequence[StrPath]
    internal_args: StrPath
    profile: str
    editor_config: StrPath
    default_class: str
    mode: Mode
    python: str
    timeout: float
    cache: bool
    factories: Mapping[str, str]


def registry_params(options: Mapping[str, Any], base: StrPath = ".") -> dict[str, Any]:
    """Return the parameters of a registry method: the options that are set, with each path taken from `base`.

    If the options name no input, it is the editor_config.json in `base`, or else `base` itself.
    """
    params = {"editor_config": "editor_config.json"} if options.get("profile") else {}
    given: dict[str, Any] = params | {key: value for key, value in options.items() if value not in (None, {})}
    if given.keys().isdisjoint(("tools", "scan_dir", "editor_config")):
        has_profiles = Path(base, "editor_config.json").exists()
        given |= {"editor_config": "editor_config.json"} if has_profiles else {"scan_dir": "."}
    paths = {"tools", "scan_dir", "internal_args", "editor_config", "template", "output"} & given.keys()
    for key in paths | ({"python"} if "/" in given.get("python", "") else set()):
        given[key] = absolute(Path(base, given[key]))
    return given | {"types": [absolute(Path(base, path)) for path in given.get("types", ())]}


def take_metadata(options: RequestOptions) -> dict[str, Any]:
    """Take the options that travel beside a request's parameters out of `options`, and return those that are set."""
    metadata = {
        "labels": dict(options.pop("labels", {}) or {}),
        "idempotency_key": options.pop("idempotency_key", None),
    }
    return {name: value for name, value in metadata.items() if value not in (None, {})}


def run_params(prompt: str, options: AskOptions) -> agents.RunParams:
    """Return the parameters of `agents.run` and `jobs.start`, with `cwd` made absolute."""
    fields: dict[str, Any] = {**options, "cwd": folder_or_none(options.get("cwd", "."))}
    return agents.RunParams(prompt=prompt, **fields)


def attachment_of(name: str, data: bytes) -> agents.Attachment:
    return agents.Attachment(name, base64=base64.b64encode(data).decode())


def shared_option_schemas(place: Literal["flag", "tool"]) -> dict[str, dict[str, Any]]:
    """Return the JSON Schema of each run option that is offered as a flag, or as a tool's argument.

    The `null` that stands for "unset" is left out.
    """
    properties = msgspec.json.schema(agents.RunOptions)["$defs"]["RunOptions"]["properties"]
    schemas = {}
    for field in msgspec.structs.fields(agents.RunOptions):
        if all((meta.extra or {}).get(place, True) for meta in getattr(field.type, "__metadata__", ())):
            schema = properties[field.name]
            choices = [choice for choice in schema.pop("anyOf", ()) if choice != {"type": "null"}]
            merged = {**next(iter(choices), {}), **schema}
            schemas[field.name] = {key: value for key, value in merged.items() if value is not None}
    return schemas


def absolute(folder: StrPath) -> str:
    try:
        return str(Path(folder).absolute())
    except FileNotFoundError:
        raise ParleyError.invalid_params("the current folder has been deleted; change to another.") from None


def folder_or_none(cwd: StrPath | None) -> str | None:
    return None if cwd is None else absolute(cwd)


def in_repository(job: str, folder: StrPath = ".") -> str:
    """Return a job's name for the daemon. `last` and an agent's name are tied to the repository of `folder`."""
    if job == "last":
        return f"last:{absolute(folder)}"
    return job if re.fullmatch(r"job_.*|[0-9a-f]*|last:/.*|.*@/.*", job, re.S) else f"{job}@{absolute(folder)}"
