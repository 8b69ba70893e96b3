"""Finds the objects that `make` leaves beside C and C++ sources, so that a build in a copy is incremental.

They must come with the rules that say which headers each was built from, or a patch to a header would rebuild nothing.
A file of such rules can have any name, so it is known by its text.
"""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from parley_daemon.system.disk.folder_trees import entries_below

_SOURCES = (".c", ".cc", ".cpp", ".cxx")
_COMPANIONS = (".gcno", ".dwo")  # for coverage and debugging
_RULE = re.compile(rb"^\S+\.o( \S+)* ?:", re.M)
_MOST_PATHS = 5000  # each is a pattern for git
_BYTES_READ = 4096
_ENTRIES_READ = 20


def loose_objects(root: Path, ignored: Sequence[str]) -> set[str]:
    """Return the ignored paths that are such objects, or belong with them. If there are too many, return none."""
    stems = {path.removesuffix(".o") for path in ignored if path.endswith(".o") and _has_source(root / path)}
    if not stems:
        return set()
    named = {stem + suffix for stem in stems for suffix in (".o", *_COMPANIONS)}
    found = {path for path in ignored if path in named or _has_rules(root / path)}
    return found if len(found) <= _MOST_PATHS else set()


def _has_source(path: Path) -> bool:
    return any(path.with_suffix(suffix).exists() for suffix in _SOURCES)


def _has_rules(path: Path) -> bool:
    """Return whether the path is a file with a rule for an object, or a folder of such files, as `.deps` is."""
    if path.is_dir() and not path.is_symlink():
        entries = itertools.islice(entries_below(path), _ENTRIES_READ)
        return any(_is_file_of_rules(Path(entry.path)) for entry in entries)
    return _is_file_of_rules(path)


def _is_file_of_rules(path: Path) -> bool:
    try:
        if path.is_symlink() or not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(_BYTES_READ)
    except OSError:
        return False
    return b"\0" not in start and _RULE.search(start) is not None
