"""`parley agents`."""

import sys
from pathlib import Path
from typing import Any

import click

from parley import Client
from parley.cli.arguments.completion import agent_names
from parley.cli.arguments.custom_clis import read_custom_clis
from parley.cli.arguments.options import timeout_option
from parley.cli.output import terminal
from parley_protocol.errors import ParleyError
from parley_protocol.methods import AGENTS_ADD, AGENTS_REMOVE


@click.group(invoke_without_command=True)
@terminal.json_option
@click.pass_context
def agents(context: click.Context) -> None:
    """List the agents, or add or remove one."""
    if context.invoked_subcommand:
        return
    with Client(name="parley") as client, terminal.status_line("looking for agents"):
        found = client.agents()
    if terminal.wants_json():
        terminal.show_json(found)
        return
    rows = (
        (
            agent.name + (" (default)" if agent.name == found.default else ""),
            agent.version or ("installed" if agent.installed else "not installed"),
            "enforced" if agent.read_only_enforced else "not enforced",
            agent.sandbox or "none",
            agent.driver,
            f"{agent.path or agent.install_hint} {agent.note}",
        )
        for agent in found.agents
    )
    terminal.show_table(("Agent", "Version", "Read-only", "Sandbox", "Driver", "Where"), rows)
    for agent in found.agents:
        if agent.limited_until:
            terminal.write(f"{agent.name} is limited until {terminal.local_time(agent.limited_until)}.\n")
    terminal.show_warnings(found.warnings)


@agents.command()
@click.argument("name", required=False)
@click.argument("command", nargs=-1)
@click.option(
    "--driver", type=click.Choice(["file", "acp"]), help="Default: file, for a command that answers on stdout."
)
@click.option("--env", "variables", multiple=True, metavar="NAME=VALUE", help="May be repeated.")
@timeout_option("For each of its jobs. Default: 1800.")
@click.option("--replace", is_flag=True, help="Replace an agent of that name.")
@click.option(
    "--from",
    "source",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Add every agent of other-agents-mcp's custom_clis.json.",
)
@terminal.json_option
def add(
    name: str | None,
    command: tuple[str, ...],
    driver: str | None,
    variables: tuple[str, ...],
    timeout: float | None,
    replace: bool,
    source: Path | None,
) -> None:
    """Add an agent to config.toml, as in `parley agents add llama -- ollama run llama3`."""
    if bool(name) == bool(source):
        raise click.UsageError("Give either a NAME and its COMMAND, or --from FILE.")
    if not all("=" in variable for variable in variables):
        raise click.BadParameter("write it as NAME=VALUE.", param_hint="--env")
    if source:
        entries, warnings = read_custom_clis(source)
    else:
        program, *arguments = command or (str(name),)
        fields: dict[str, Any] = {
            "name": name,
            "command": _absolute_if_relative(program),
            "extra_args": arguments,
            "driver": driver,
            "timeout": timeout,
        }
        fields["env_vars"] = dict(variable.split("=", 1) for variable in variables)
        entries = [{key: value for key, value in fields.items() if value is not None}]
        warnings = []

    added = []
    refused = []
    with Client(name="parley") as client:
        for entry in entries:
            try:
                added.append(client.call(AGENTS_ADD.name, {**entry, "replace": replace}))
            except ParleyError as error:
                if not source:
                    raise
                refused.append(f"{entry['name']} was not added: {error.message} {error.suggestion}")
    _report_added(added, [*warnings, *refused])
    sys.exit(bool(refused))


@agents.command()
@click.argument("name", shell_complete=agent_names)
@terminal.json_option
def remove(name: str) -> None:
    """Remove an agent from config.toml. A built-in one goes back to its defaults."""
    with Client(name="parley") as client:
        removed = client.call(AGENTS_REMOVE.name, {"name": name})
    if terminal.wants_json():
        terminal.show_json(removed)
    else:
        terminal.write(f"Removed {removed['name']}.\n")


def _absolute_if_relative(program: str) -> str:
    """Return a relative path as an absolute one, and a bare name or a `~` path as it is.

    config.toml takes no relative path, since that would name a file of whichever project is being worked on.
    """
    return str(Path(program).absolute()) if "/" in program and not program.startswith("~") else program


def _report_added(added: list[dict[str, Any]], warnings: list[str]) -> None:
    if terminal.wants_json():
        terminal.show_json({"added": added, "warnings": warnings})
        return
    for agent in added:
        missing = "" if agent["installed"] else f" Its command, {agent['command']!r}, is not installed yet."
        terminal.write(f"Added {agent['name']}.{missing}\n")
    terminal.show_warnings(warnings)
