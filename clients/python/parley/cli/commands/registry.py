"""`parley registry`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import msgspec

from parley import Client
from parley.cli.arguments.options import F, timeout_option
from parley.cli.output import terminal
from parley.options import registry_params
from parley_protocol import methods
from parley_protocol.methods import Method, R
from parley_protocol.registry import Diagnostic


def _as_mapping(_context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not written as {option.metavar}.")
    return dict(pair.split("=", 1) for pair in pairs)


_PATH = click.Path()
_OPTIONS: list[Callable[[Any], Any]] = [
    click.option("--server-name", help="Default: the one that the decorators give, or the folder's."),
    click.option("--tools", type=_PATH, help="A Python, JSON or YAML file. Default: each @mcp_service function."),
    click.option(
        "--scan-dir", type=_PATH, help="The folder with the services. Default: the tools file's, or this one."
    ),
    click.option("--types", type=_PATH, multiple=True, help="A file with Pydantic models. May be repeated."),
    click.option("--internal-args", type=_PATH, help="Default: tool_internal_args.json beside the tools file."),
    click.option("--profile", help="Take the paths from this profile of editor_config.json."),
    click.option("--editor-config", type=_PATH, help="Default: editor_config.json in this folder."),
    click.option("--default-class", help="The class to look in when a tool names none."),
    click.option(
        "--factory",
        "factories",
        multiple=True,
        callback=_as_mapping,
        metavar="CLASS=MODULE:FUNCTION",
        help="The function that makes a class's instance. May be repeated.",
    ),
    click.option("--mode", type=click.Choice(["ast", "runtime", "hybrid"]), help="Default: ast, which runs no code."),
    click.option("--python", help="The interpreter that imports the project."),
    timeout_option("For importing or rendering. Default: 30."),
    terminal.json_option,
]


def _project_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.group()
def registry() -> None:
    """From Python services to a checked MCP server."""


@registry.command()
@_project_options
def context(**options: Any) -> None:
    """Print the context that templates read."""
    collected = _call(methods.REGISTRY_CONTEXT, options)
    terminal.show_json(collected.context)
    _show_diagnostics(collected.diagnostics)
    sys.exit(
        any(each.severity == "error" and each.collector in ("tools", "internal_args") for each in collected.diagnostics)
    )


@registry.command()
@_project_options
def check(**options: Any) -> None:
    """Report where the tools, the services and the models have drifted apart."""
    checked = _call(methods.REGISTRY_CHECK, options)
    if terminal.wants_json():
        terminal.show_json(checked)
    else:
        terminal.write("".join(f"{_diagnostic_line(each)}\n" for each in checked.diagnostics))
        if checked.ok:
            tools = "The one tool matches" if checked.tools == 1 else f"All {checked.tools} tools match"
            is_elsewhere = checked.scan_dir not in ("", str(Path.cwd()))
            terminal.note(f"{tools} the code in {checked.scan_dir}." if is_elsewhere else f"{tools} the code.")
    sys.exit(not checked.ok)


@registry.command()
@_project_options
@click.option("--template", type=_PATH, help="A Jinja template. Default: the built-in server.")
@click.option(
    "--var",
    "variables",
    multiple=True,
    callback=_as_mapping,
    metavar="KEY=VALUE",
    help="A further variable for the template. May be repeated.",
)
@click.option("-o", "--output", type=_PATH, help="Default: stdout.")
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if the output is stale.")
def generate(**options: Any) -> None:
    """Render the server."""
    if options["check"] and not options["output"]:
        raise click.UsageError("--check needs the --output to compare with.")
    rendered = _call(methods.REGISTRY_RENDER, options)
    _show_diagnostics(rendered.diagnostics)
    if terminal.wants_json():
        terminal.show_json(rendered)
    elif rendered.state == "rendered":
        terminal.write(rendered.text)
    else:
        news = {
            "written": "was written",
            "unchanged": "is up to date",
            "stale": "is stale, or is not there",
            "refused": "was not generated",
        }
        terminal.note(f"{options['output'] or 'The server'} {news[rendered.state]}.")
    sys.exit(rendered.state in ("stale", "refused"))


def _call(method: Method[Any, R], options: dict[str, Any]) -> R:
    with Client(name="parley") as client:
        return msgspec.convert(client.call(method.name, registry_params(options)), method.result)


def _show_diagnostics(diagnostics: list[Diagnostic]) -> None:
    for each in diagnostics:
        terminal.note(_diagnostic_line(each))


def _diagnostic_line(each: Diagnostic) -> str:
    file = each.file.removeprefix(os.path.join(os.getcwd(), ""))  # noqa: PTH109, PTH118
    return f"{file}:{each.line}: {'warning: ' * (each.severity == 'warning')}{' '.join(each.message.splitlines())}"
