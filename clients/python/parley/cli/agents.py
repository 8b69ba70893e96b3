"""`parley agents`."""

import click

from parley import Client
from parley.cli import terminal


@click.command()
@terminal.json_option
def agents() -> None:
    """List the agents."""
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
            agent.path or agent.install_hint,
        )
        for agent in found.agents
    )
    terminal.show_table(("Agent", "Version", "Read-only", "Where"), rows)
    for warning in found.warnings:
        terminal.note(f"Warning: {warning}")
