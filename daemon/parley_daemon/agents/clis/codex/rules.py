"""codex's rules for commands. One that allows a command runs it outside the sandbox, so only the others carry over."""

import ast
import contextlib
from collections.abc import Iterator
from pathlib import Path

from parley_daemon.agents.clis.codex.permissions import SYSTEM, own_folder
from parley_daemon.agents.launch.cli_settings import cannot_confine, links_to_all_but, read_small_file, toml_value
from parley_daemon.agents.turn import Launch, Turn
from parley_daemon.system.repository import folders_to_root


def apply_rules(launch: Launch, turn: Turn, folder: Path, *, uses_keyring: bool) -> None:
    """Change `launch` so that codex obeys the rules that forbid commands, and none that allow one.

    codex takes rules only from files, so this needs a view of its home in which those are replaced.
    """
    places = [own_folder(turn), SYSTEM, *(each / ".codex" for each in folders_to_root(turn.in_checkout(turn.cwd)))]
    files = [path for place in places for path in sorted(place.glob("rules/*.rules"))]
    forbidden = [pattern for path in files for pattern in _patterns(path, ("forbidden", "prompt"))]
    if not forbidden:
        launch.args.append("--ignore-rules")
        return
    if uses_keyring:  # its entry there is named after the home's path
        cause = "the rules that forbid commands cannot be passed on while its log-in is in the keyring"
        raise cannot_confine("codex", cause, 'Set `cli_auth_credentials_store = "file"`, or ask another agent.')
    if any(list(_patterns(path, ("allow",))) for path in files if path.is_relative_to(SYSTEM)):
        raise cannot_confine("codex", f"a rule in {SYSTEM}/rules would run a command outside its sandbox")
    home = launch.stand_in = folder / "codex"
    launch.env["CODEX_HOME"] = str(home)
    launch.links |= links_to_all_but(own_folder(turn), home, "rules")
    rules = (f'prefix_rule(pattern={toml_value(pattern)}, decision="forbidden")\n' for pattern in forbidden)
    launch.files[home / "rules/parley.rules"] = "".join(rules)


def _patterns(path: Path, decisions: tuple[str, ...]) -> Iterator[list[object]]:
    """Yield the pattern of each rule in a file that has one of `decisions`.

    Rules are Starlark, which parses as Python. Only those whose pattern is written out can be read.
    """
    try:
        tree = ast.parse(read_small_file(path))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "prefix_rule":
            given = dict(zip(("pattern", "decision"), node.args, strict=False))
            given |= {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}
            with contextlib.suppress(KeyError, ValueError, TypeError):
                pattern = ast.literal_eval(given["pattern"])
                decision = ast.literal_eval(given["decision"]) if "decision" in given else "allow"
                if decision in decisions and isinstance(pattern, list):
                    yield pattern
