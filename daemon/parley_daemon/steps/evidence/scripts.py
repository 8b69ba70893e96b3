"""Finds the scripts that a check calls, itself or by way of make, a package script or another script."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from parley_daemon.steps.evidence.harness import is_test, is_test_script
from parley_daemon.workspaces.store import Store
from parley_protocol.errors import ParleyError
from parley_protocol.limits import MIB

_EXECUTABLE = "100755"
_INTERPRETER = re.compile(
    r"(python|pypy|node|ruby|perl|php|(ba|z|da)?sh|source|tsx|bun|deno|run|\.)[\d.]*|\$\W?[A-Z]+\W?"
)
_COMPARER = re.compile(r"diff|cmp")
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba|z|da)?sh\b")
_FOR_CHECKING = re.compile(r"test|check|spec|verify|lint|\bci\b", re.I)
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile", "justfile", "Justfile")
_MOST_SCRIPTS = 100


class Scripts(NamedTuple):
    """The files that a check calls or compares with, and the text of its commands."""

    files: frozenset[str]
    text: str


async def called_scripts(store: Store, tree: str, command: str, folder: PurePosixPath) -> Scripts:
    """Follow a command, which runs in `folder`, through the files of a tree.

    A script may also call the very program that it tests. So beyond the command itself, only a script whose path says
    that it is for checking counts.
    """
    modes = await store.files_of(tree)
    called = set(_files_named(command, modes, str(folder)))
    texts = [command]
    drivers = [posixpath.normpath(f"{each}/{name}") for each in (folder, ".") for name in (*_MAKEFILES, "package.json")]
    pending = list(dict.fromkeys((*sorted(called), *(path for path in drivers if path in modes))))
    for path in pending:
        commands = await _commands_in(store, tree, path)
        texts.append(commands)
        for named in _files_named(commands, modes, posixpath.dirname(path)):
            is_for_checking = is_test(named) or is_test_script(named) or _FOR_CHECKING.search(named)
            if is_for_checking and named not in called and len(called) < _MOST_SCRIPTS:
                called.add(named)
                pending.append(named)
        called.update(_compared_files(commands, modes, posixpath.dirname(path)))
    called.update(_compared_files(command, modes, str(folder)))
    return Scripts(frozenset(called), "\n".join(texts))


async def _commands_in(store: Store, tree: str, path: str) -> str:
    """Return the shell commands in a makefile, a package.json or a shell script. Any other file has none."""
    try:
        text = b"".join((await store.git.blobs([f"{tree}:{path}"], MIB)).values()).decode("utf-8-sig", "replace")
        name = posixpath.basename(path)
        if name == "package.json":
            return "\n".join(map(str, json.loads(text)["scripts"].values()))
    except (ParleyError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""
    return text if name in _MAKEFILES or name.endswith((".sh", ".bash")) or _SHELL_SCRIPT.match(text) else ""


def _files_named(commands: str, modes: Mapping[str, str], folder: str) -> Iterator[str]:
    """Yield each file that is run: as a program, by an interpreter, or by a wrapper such as `timeout`."""
    for words, folders in _simple_commands(commands, folder):
        for place, word in enumerate(words):
            is_program = place == 0 or _INTERPRETER.fullmatch(words[place - 1].rpartition("/")[2])
            yield from (path for path in _paths(word, folders, modes) if is_program or modes[path] == _EXECUTABLE)


def _compared_files(commands: str, modes: Mapping[str, str], folder: str) -> Iterator[str]:
    """Yield each golden file: one that `diff` or `cmp` is given."""
    for words, folders in _simple_commands(commands, folder):
        if words and _COMPARER.fullmatch(words[0]):
            yield from (path for word in words[1:] for path in _paths(word, folders, modes))


def _simple_commands(commands: str, folder: str) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the words of each command, without options and assignments, and the folders in which it may run."""
    folders = [folder, ""]
    for simple_command in re.split(r"[;&|()\n]+", re.sub(r"\$\((\w+)\)", r"${\1}", commands)):
        words = [word.strip("'\"@") for word in simple_command.split() if not word.startswith("-") and "=" not in word]
        if words[:1] == ["cd"] and words[1:]:
            folders = [posixpath.join(folders[0], words[1]), *folders][:_MOST_SCRIPTS]
        yield words, folders


def _paths(word: str, folders: list[str], modes: Mapping[str, str]) -> set[str]:
    """Return the files that a word may name. Of an absolute path, or one after a variable, only the end is telling."""
    parts = word.split("/")
    names = ["/".join(parts[start:]) for start in range(1, len(parts))] if word.startswith(("/", "$")) else [word]
    return {posixpath.normpath(posixpath.join(folder, name)) for folder in folders for name in names} & modes.keys()
