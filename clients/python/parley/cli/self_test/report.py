"""Runs the self-test, and prints it as a Markdown table that can be pasted into a bug report."""

from pathlib import Path

from parley import Client
from parley.cli.output import terminal
from parley.cli.self_test.scratch import scratch
from parley.cli.self_test.trials import Trials
from parley_common.operating_system import system_name
from parley_protocol.methods import AGENTS_CHECK

_DETAIL_CHARACTERS = 400


def report_self_test() -> int:
    """Return the exit code, which is 1 if anything has failed."""
    with terminal.status_line("testing"), scratch() as place, Client(name="parley", env=place.env) as client:
        version = client.connect().server.version
        sandbox = client.call(AGENTS_CHECK.name)["sandbox"]
        rows = list(Trials(client, place).run())
    if terminal.wants_json():
        terminal.show_json({"version": version, "system": system_name(), "sandbox": sandbox, "rows": rows})
    else:
        lines = [
            f"Parley {version} on {system_name()}. Sandbox: {sandbox['backend'] or 'none'}.",
            *(f"- {each}" for each in filter(None, (sandbox["problem"], *sandbox.get("weaknesses", ())))),
            "",
            "| What should hold | Result | Detail |",
            "|---|---|---|",
            *(f"| {row.claim} | {row.result} | {_cell(row.detail)} |" for row in rows),
        ]
        terminal.write("\n".join(lines).replace(f"{Path.home()}/", "~/") + "\n")
    return 1 if any(row.result == "FAILED" for row in rows) else 0


def _cell(text: str) -> str:
    return terminal.one_line(text)[:_DETAIL_CHARACTERS].replace("|", "\\|")
