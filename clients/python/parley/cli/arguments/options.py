"""The options that several commands share."""

import math
from collections.abc import Callable
from typing import Any, BinaryIO, TypeVar

import click

from parley.cli.arguments.completion import agent_names, job_ids
from parley.options import Bounds, in_repository, shared_option_schemas
from parley_common.documents import read_json
from parley_protocol.errors import ParleyError

F = TypeVar("F", bound=Callable[..., Any])


def resolve_last_job(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    """Tie `last`, or an agent's name, to the current repository."""
    return name and in_repository(name)


detach_option = click.option("--detach", is_flag=True, help="Print the job's id and return at once.")
job_argument = click.argument("job_id", metavar="JOB", shell_complete=job_ids, callback=resolve_last_job)


def timeout_option(text: str, default: float | None = None, flag: str = "--timeout") -> Callable[[F], F]:
    """Return an option that takes a number of seconds above 0, with `text` as its help."""

    def check(_context: click.Context, _option: click.Parameter, seconds: float | None) -> float | None:
        if seconds is not None and not 0 < seconds < math.inf:
            raise click.BadParameter("it must be a number of seconds above 0.")
        return seconds

    return click.option(flag, type=float, default=default, callback=check, metavar="SECONDS", help=text)


def run_options(command: F) -> F:
    """Add to a command a flag for each of the protocol's run options, unless that is declared to have none."""
    for name, schema in reversed(shared_option_schemas("flag").items()):
        command = _flag(name, schema)(command)
    return command


def bounds_options(command: F) -> F:
    """Add to a command the flags for a run that nobody watches."""
    schemas = shared_option_schemas("flag")
    for name in reversed(Bounds.__annotations__):
        command = _flag(name, schemas[name])(command)
    return command


def _flag(name: str, schema: dict[str, Any]) -> Callable[[F], F]:
    """Return the option that takes a value of this JSON Schema."""
    flag = name.replace("_", "-")
    text = schema.get("description", "")
    if name in ("timeout", "max_seconds"):
        return timeout_option(text, flag=f"--{flag}")
    if schema.get("type") == "integer":
        return click.option(f"--{flag}", type=click.IntRange(schema.get("minimum")), metavar="N", help=text)
    if schema.get("type") == "object":
        return click.option(f"--{flag}", type=click.File("rb"), callback=_json_object, help=text)
    if schema.get("type") == "array":
        return click.option(f"--{flag}", callback=_split_at_commas, metavar="NAME[,NAME]", help=text)
    if schema.get("type") == "boolean" and not schema["default"]:
        return click.option(f"--{flag}", is_flag=True, help=text)
    if schema.get("type") == "boolean":
        return click.option(f"--{flag}/--no-{flag}", default=schema["default"], help=text)
    if "enum" in schema:
        return click.option(f"--{flag}", type=click.Choice(schema["enum"]), default=schema.get("default"), help=text)
    kind = float if schema["type"] == "number" else str
    return click.option(f"--{flag}", type=kind, default=schema.get("default"), help=text)


def _json_object(_context: click.Context, _option: click.Parameter, file: BinaryIO | None) -> Any:
    try:
        value = file and read_json(file.read(), file.name)
    except ParleyError as error:
        raise click.BadParameter(error.message) from None
    if file and not isinstance(value, dict):
        raise click.BadParameter("it must hold a JSON object.")
    return value


def _split_at_commas(_context: click.Context, _option: click.Parameter, value: str | None) -> list[str] | None:
    return None if value is None else [name.strip() for name in value.split(",") if name.strip()]


fallback_option = _flag("fallback", shared_option_schemas("flag")["fallback"])


def agents_option(text: str, flag: str | None = None) -> Callable[[F], F]:
    """Return the `-a` option, or `flag`, which may be repeated or list names with commas, with `text` as its help."""

    def split(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[str]:
        return [name.strip() for value in values for name in value.split(",") if name.strip()]

    return click.option(
        *([flag] if flag else ["-a", "--agent", "--agents", "agents"]),
        multiple=True,
        callback=split,
        shell_complete=agent_names,
        metavar="NAME[:MODEL],...",
        help=text,
    )
