"""`parley doctor`."""

import shutil
import sys
from typing import Any

import click

from parley import Client
from parley.cli.commands.install import keep_warm_hint
from parley.cli.output import terminal
from parley.cli.self_test.report import report_self_test
from parley.hosts import registration
from parley_common.forwarding import is_secret
from parley_common.home import Home
from parley_protocol.agents import DEMO_NOTE
from parley_protocol.errors import ParleyError
from parley_protocol.methods import AGENTS_CHECK, DAEMON_STATUS
from parley_protocol.release import VERSION

Report = dict[str, Any]


@click.command()
@click.option("--live", is_flag=True, help="Also ask each agent one small question, which spends a model call.")
@click.option("--self-test", is_flag=True, help="Try a check, a delegation and the sandbox in a scratch repository.")
@terminal.json_option
def doctor(live: bool, self_test: bool) -> None:
    """Find what is wrong with the setup, and how to cure it.

    It looks at the daemon, the config, the sandbox, the hosts and the agents.
    """
    if self_test:
        sys.exit(report_self_test())
    home = Home()
    report: Report = {
        "daemon": None,
        "config": {"path": str(home.config), "warnings": []},
        "sandbox": None,
        "agents": [],
        "problems": [],
        "warnings": [],
        "hints": [],
    }
    with Client(name="parley") as client, terminal.status_line("checking"):
        try:
            _check_daemon_and_agents(client, live, report)
        except ParleyError as error:
            _add_problem(
                report, "config" if error.error_type == "configuration" else "daemon", error.message, error.suggestion
            )
    report["hosts"] = [_check_host(name, report) for name in registration.HOSTS]
    if terminal.wants_json():
        terminal.show_json(report)
    else:
        _show(report)
    sys.exit(bool(report["problems"]))


def _check_daemon_and_agents(client: Client, live: bool, report: Report) -> None:
    """Add to the report what the daemon says of itself, the config, the sandbox and the agents."""
    status = report["daemon"] = client.call(DAEMON_STATUS.name)
    if status["version"] != VERSION:
        _add_problem(
            report, "daemon", f"It is version {status['version']}, and this is {VERSION}.", "Run `parley daemon stop`."
        )
    for warning in status.get("warnings", ()):
        _add_problem(report, "daemon", warning, "Run `parley daemon stop` to clear this notice.")
    found = client.call(AGENTS_CHECK.name, {"live": live})
    report["agents"] = found["agents"]
    report["config"]["warnings"] = found["warnings"]
    sandbox = report["sandbox"] = found.get("sandbox")
    if sandbox and sandbox["problem"] and sandbox["setting"] == "required":
        _add_problem(report, "sandbox", sandbox["problem"], sandbox["cure"])
    for warning in found["warnings"]:
        _add_problem(report, "config", warning, f"Edit {report['config']['path']}.")
    anywhere = client.gemini_status(cwd=None).warnings
    for warning in client.gemini_status().warnings:
        if warning not in found["warnings"]:
            source = "environment" if warning in anywhere else "gemini-config.json"
            _add_problem(report, source, warning, "Correct it; no restart is needed.")
    if not any(agent["installed"] and agent["note"] != DEMO_NOTE for agent in found["agents"]):
        cure = "Install one of those above. `parley verify` and the `demo` agent work without."
        _add_problem(report, "agents", "No AI CLI is installed.", cure)
    for agent in found["agents"]:
        if agent["problem"]:
            _add_problem(report, agent["name"], agent["problem"], agent["cure"])
        if agent.get("warning"):
            report["warnings"].append(f"{agent['name']}: {agent['warning']}")
    if any(agent["installed"] and agent["driver"] == "acp" for agent in found["agents"]):
        report["hints"] = keep_warm_hint()


def _check_host(name: str, report: Report) -> Report:
    """Return how Parley is registered with a host, and add any problem with that to the report."""
    host: Report = {"name": name, "command": None, "auto_consult": False, "verify": False}
    try:
        host["command"] = command = registration.registered_command(name)
        host["auto_consult"] = name == "claude-code" and registration.has_hook("stop")
        host["verify"] = name == "claude-code" and registration.has_hook("verify")
        if command and not shutil.which(command):
            _add_problem(report, name, f"It starts {command}, which is not there.", f"Run `parley install {name}`.")
        missing = registration.missing_variables(name) if command else []
        if missing and registration.can_forward(name):
            _add_problem(report, name, f"It keeps {', '.join(missing)} from Parley.", f"Run `parley install {name}`.")
        elif keys := list(filter(is_secret, missing)):
            cure = "Log the CLI in, or put the key in its own settings or under `env_vars` in config.toml."
            report["warnings"].append(f"{name}: it does not pass {', '.join(keys)} on to Parley. {cure}")
    except ParleyError as error:
        _add_problem(report, name, error.message, f"Correct that file, then run `parley install {name}`.")
    return host


def _add_problem(report: Report, about: str, problem: str, cure: str) -> None:
    report["problems"].append({"about": about, "problem": problem, "cure": cure or "See `parley daemon logs`."})


def _describe_sandbox(sandbox: Report) -> str:
    if backend := sandbox["backend"]:
        if backend == "srt":
            backend += ", around commands and custom agents. Built-in agents are held by their own flags."
        return "\n        ".join((backend, *(f"Weaker here: {each}" for each in sandbox.get("weaknesses", ()))))
    weaker = "Agents are held only by their own flags, and get no shell. A delegation's check is refused."
    return "\n        ".join((f"none. {sandbox['problem']}", weaker, sandbox["cure"]))


def _show(report: Report) -> None:
    daemon = report["daemon"]
    hosts = [
        host["name"] + " (with auto-consult)" * host["auto_consult"] + " (with verify)" * host["verify"]
        for host in report["hosts"]
        if host["command"]
    ]
    terminal.write(f"Daemon  {'parleyd {version}, pid {pid}'.format_map(daemon) if daemon else 'not running'}\n")
    terminal.write(f"Config  {report['config']['path']}\n")
    if report["sandbox"]:
        terminal.write(f"Sandbox {_describe_sandbox(report['sandbox'])}\n")
    terminal.write(f"Hosts   {', '.join(hosts) or 'none; add one with `parley install claude-code`'}\n\n")
    rows = (
        (
            agent["name"],
            agent["version"] or ("installed" if agent["installed"] else "not installed"),
            {True: "works", False: "missing", None: agent["login"] or ""}[agent["authenticated"]],
            {True: "accepted", False: "refused", None: ""}[agent["flags_accepted"]],
            agent["path"] or agent["install_hint"],
        )
        for agent in report["agents"]
    )
    terminal.show_table(("Agent", "Version", "Log-in", "Flags", "Where"), rows)
    logins = [
        f"{each['name']} will use {each['login_method']}." for each in report["agents"] if each.get("login_method")
    ]
    for lines in filter(None, (logins, [f"Warning: {each}" for each in report["warnings"]], report["hints"])):
        terminal.write("\n" + "".join(f"{line}\n" for line in lines))
    problems = "".join("\n{about}: {problem}\n  {cure}\n".format_map(each) for each in report["problems"])
    terminal.write(problems or "\nNo problems found.\n")
