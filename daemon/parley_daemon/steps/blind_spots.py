"""Finds what a check may have missed: variables that it did not get, and output that it did not build."""

import itertools
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from parley_daemon.steps.evidence.harness import is_test
from parley_daemon.system.sandbox.variables import withheld_variables
from parley_daemon.system.wording import some_of
from parley_daemon.workspaces.commands import CommandRunner
from parley_daemon.workspaces.copy import Workspace
from parley_daemon.workspaces.provided.frozen import names_in
from parley_daemon.workspaces.snapshot import Snapshot
from parley_protocol.limits import MIB

_COMPILED = {".c", ".cc", ".cpp", ".h", ".hpp", ".rs", ".go", ".java", ".kt", ".cs", ".ts", ".tsx", ".pyx", ".proto"}
_NOT_BUILT = (".egg-info", ".lock", "lock.json", "lock.yaml", "_version.py")
_MOST_NAMES = 20_000


async def withheld_variables_warnings(snapshot: Snapshot, commands: CommandRunner) -> list[str]:
    """Return a warning that names each variable which commands do not get, and which the repository's files mention."""
    withheld = withheld_variables(commands.env, commands.config)
    if not withheld:
        return []
    search = ("grep", "-I", "-h", "--only-matching", "--word-regexp", "-E", "-e", "|".join(withheld), snapshot.tree)
    found = await snapshot.store.git.run(*search, most=256 * MIB)
    mentioned = sorted(set(withheld).intersection(found.stdout.decode(errors="replace").split()))
    warning = (
        f"The repository mentions these variables of yours, which checks do not get: {', '.join(mentioned)}. "
        "If the tests need one, add it to `env` in this project's table in config.toml."
    )
    return [warning] if mentioned else []


def stale_output_warnings(workspace: Workspace, changed: Sequence[str]) -> list[str]:
    """Return a warning if the check that has just run left build output alone whose sources are among `changed`."""
    frozen = workspace.snapshot.frozen
    sources = [PurePosixPath(path) for path in changed if not is_test(path)]
    provided = {*frozen.copied, *frozen.shared}
    stale = [
        path
        for path in frozen.checkout.ignored.products
        if path in provided and not path.endswith(_NOT_BUILT)
        if _is_built_from(PurePosixPath(path), frozen.source_of(path), sources)
        if workspace.dependencies.is_untouched(path)
    ]
    warning = (
        f"The patch changes the sources of {some_of(stale)}, and the check did not build that again. "
        "If the tests use it, they have run the old code: put the build in the check."
    )
    return [warning] if stale else []


def _is_built_from(output: PurePosixPath, on_disk: Path, sources: Sequence[PurePosixPath]) -> bool:
    """Return whether the output has a file named after a source, or is a folder beside sources that need compiling."""
    nearby = [source for source in sources if source.is_relative_to(output.parent)]
    if not on_disk.is_dir():
        return any(_stem(source.name) == _stem(output.name) for source in sources)
    if not nearby or any(source.suffix in _COMPILED for source in nearby):
        return bool(nearby)
    stems = {_stem(name.rpartition("/")[2]) for name in itertools.islice(names_in(on_disk), _MOST_NAMES)}
    return any(_stem(source.name) in stems for source in nearby)


def _stem(name: str) -> str:
    """Return what a source and its output have in common: "api" for api.proto, api_pb2.py and api.c.o."""
    return name.lstrip(".").partition(".")[0].partition("_pb2")[0]
