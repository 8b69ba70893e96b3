"""The commands that set Parley up: `parley install`, `parley uninstall` and `parley completion`."""

import contextlib
import sys
from typing import Any

import click
from click.shell_completion import get_completion_class

from parley.cli.output import terminal
from parley.hosts import registration
from parley.hosts.settings_file import SettingsFile
from parley.hosts.skill import SkillFile
from parley_common.config_reading import read_config
from parley_common.home import Home
from parley_protocol.errors import ParleyError, did_you_mean


class _HostChoice(click.Choice[str]):
    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        return f"there is no host {value!r}.{did_you_mean(str(value), self.choices)}"


_HOST = _HostChoice(registration.HOSTS, case_sensitive=False)

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")


@click.command()
@click.argument("host", type=_HOST)
@click.option("--auto-consult", is_flag=True, help="Also add the Stop hook, which sends unsure replies to Gemini.")
@click.option("--verify", is_flag=True, help="Also add a Stop hook that tells Claude which tests it has broken.")
@dry_run_option
@terminal.json_option
def install(host: str, auto_consult: bool, verify: bool, dry_run: bool) -> None:
    """Add Parley to an MCP host."""
    hooks = ["stop"] * auto_consult + ["verify"] * verify
    if hooks and host != "claude-code":
        flag = "--auto-consult" if auto_consult else "--verify"
        raise click.UsageError(f"{flag} is a Stop hook, which only claude-code runs.")
    _save_and_report([*registration.install(host, hooks), *registration.skill_to_install(host)], dry_run)
    if not (dry_run or terminal.wants_json()):
        if verify:
            terminal.note("The hook acts only in a project that has a check. Run `parley init` in each to save one.")
        for hint in keep_warm_hint():
            terminal.note(hint)


@click.command()
@click.argument("host", type=_HOST, required=False)
@dry_run_option
@terminal.json_option
def uninstall(host: str | None, dry_run: bool) -> None:
    """Take Parley, and its hooks, out of one host or out of all."""
    files = []
    failed = False
    for each in [host] if host else registration.HOSTS:
        try:
            files += registration.uninstall(each)
        except ParleyError as error:
            if host:
                raise
            terminal.note(f"parley: {error.message} {error.suggestion}")
            failed = True
    _save_and_report([*files, *registration.skills_to_remove([host] if host else registration.HOSTS)], dry_run)
    sys.exit(failed)


@click.command(short_help="Print the script for shell completion.")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for shell completion, as in `eval "$(parley completion bash)"`."""
    if kind := get_completion_class(shell):
        terminal.write(kind(context.find_root().command, {}, "parley", "_PARLEY_COMPLETE").source())


def keep_warm_hint() -> list[str]:
    """Return the hint about `keep_warm` as a list of one, or an empty list if some agent has that setting already."""
    hint = (
        "gemini and qwen take seconds to start. With `keep_warm = true` under [agents.gemini] or [agents.qwen] in "
        "config.toml, one runs while a host is open, for about 300 MB of memory."
    )
    with contextlib.suppress(ParleyError):
        if any(agent.keep_warm for agent in read_config(Home().config_bytes(), "").config.agents.values()):
            return []
    return [hint]


def _save_and_report(files: list[SettingsFile | SkillFile], dry_run: bool) -> None:
    """Save the files that were edited and name them, or in a dry run only list the edits."""
    changed = [file for file in files if file.edits]
    lines = list[str]()
    for file in changed:
        if dry_run:  # not a diff, whose lines could hold another server's key
            lines += [f"In {file.path}:", *(f"  {edit}" for edit in file.edits)]
        else:
            backup = file.save()
            lines.append(f"Updated {file.path}." + (f" The old one is {backup.name}." if backup else ""))
    if terminal.wants_json():
        terminal.show_json({"changed": [str(file.path) for file in changed], "dry_run": dry_run})
    else:
        terminal.write("".join(f"{line}\n" for line in lines or ["Nothing to change."]))
