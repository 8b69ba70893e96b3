"""`parley install`, `parley uninstall` and `parley completion`."""

import difflib

import click
from click.shell_completion import get_completion_class

from parley.cli import terminal
from parley.hosts import registration
from parley.hosts.settings_file import SettingsFile

_HOST = click.Choice(registration.HOSTS, case_sensitive=False)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")


@click.command()
@click.argument("host", type=_HOST)
@click.option("--auto-consult", is_flag=True, help="Also add the Stop hook, which sends unsure replies to Gemini.")
@dry_run_option
@terminal.json_option
def install(host: str, auto_consult: bool, dry_run: bool) -> None:
    """Add Parley to an MCP host."""
    if auto_consult and host != "claude-code":
        raise click.UsageError("--auto-consult is a Stop hook, which only claude-code runs.")
    _apply(registration.install(host, auto_consult=auto_consult), dry_run)


@click.command()
@click.argument("host", type=_HOST, required=False)
@dry_run_option
@terminal.json_option
def uninstall(host: str | None, dry_run: bool) -> None:
    """Take Parley, and its hook, out of one host or out of all."""
    _apply(
        [file for each in ([host] if host else registration.HOSTS) for file in registration.uninstall(each)], dry_run
    )


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for shell completion, as in `eval "$(parley completion bash)"`."""
    if kind := get_completion_class(shell):
        terminal.write(kind(context.find_root().command, {}, "parley", "_PARLEY_COMPLETE").source())


def _apply(files: list[SettingsFile], dry_run: bool) -> None:
    changed, lines = [file for file in files if file.text != file.before], list[str]()
    for file in changed:
        if dry_run:  # with no lines of context, which could hold another server's key
            lines += difflib.unified_diff(
                file.before.splitlines(), file.text.splitlines(), str(file.path), str(file.path), n=0, lineterm=""
            )
        else:
            backup = file.save()
            lines.append(f"Updated {file.path}." + (f" The old one is {backup.name}." if backup else ""))
    if terminal.wants_json():
        terminal.show_json({"changed": [str(file.path) for file in changed], "dry_run": dry_run})
    else:
        terminal.write("".join(f"{line}\n" for line in lines or ["Nothing to change."]))
