"""Editable installs, which name a checkout by its absolute path, and would make a check in a copy run the original."""

import contextlib
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from parley_daemon.system.files import replace_file
from parley_daemon.system.folder_trees import entries_below
from parley_daemon.system.sandbox.view import path_pattern

_SITE = "lib*/python*/site-packages"
_POINTERS = ("*.pth", "*.egg-link", "__editable__*.py", "_*editable*.py")
_LARGEST_SCRIPT = 1_000_000


class Pointer(NamedTuple):
    """A file or link that leads a program into a checkout."""

    source: Path
    target: Path


def environments(env: Mapping[str, str], command: str, cwd: Path) -> set[Path]:
    """Return the prefixes, such as virtual environments, whose packages a command may use."""
    try:
        words = shlex.split(command)
    except ValueError:
        words = command.split()
    home = env.get("HOME", "/")
    programs = [Path(cwd, re.sub("^~", lambda _: home, word)) for word in words if "/bin/" in word]
    programs += [Path(found).resolve() for word in words if (found := shutil.which(word, path=env.get("PATH")))]
    prefixes = {program.parent.parent for program in programs}
    prefixes |= {Path(entry).parent for entry in env.get("PATH", "").split(":") if entry.startswith("/")}
    prefixes |= {Path(env[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name)}
    prefixes |= {version for prefix in prefixes if (prefix / "shims").is_dir() for version in prefix.glob("versions/*")}
    return {prefix.resolve() for prefix in (*prefixes, Path(home, ".local"))}


def pointers_into(checkouts: Iterable[Path], prefixes: Iterable[Path]) -> Iterator[Pointer]:
    """Yield each editable install or linked package under `prefixes` that leads into one of the checkouts."""
    patterns = [re.compile(rf"{path_pattern(checkout)}[^\n'\"]*") for checkout in checkouts]
    for prefix in prefixes if patterns else ():
        sources = {path: _text(path) for name in _POINTERS for path in prefix.glob(f"{_SITE}/{name}")}
        sources |= {link: os.path.realpath(link) for link in prefix.glob("lib/node_modules/*") if link.is_symlink()}
        for source, text in sources.items():
            yield from (Pointer(source, Path(found[0])) for pattern in patterns for found in pattern.finditer(text))


def repoint(folder: Path, original: Path, copy: Path) -> None:
    """Make a copied folder of packages name the copy wherever it named the original."""
    pattern = re.compile(path_pattern(original))
    for link in _links_in(folder):
        if pattern.match(target := str(link.readlink())):
            link.unlink()
            link.symlink_to(pattern.sub(lambda _: str(copy), target, count=1))
    if folder.is_symlink():
        return
    scripts = [*folder.glob("bin/*"), *folder.glob(".bin/*"), *folder.glob("*/bin/*"), *folder.glob("pyvenv.cfg")]
    pointers = [path for name in _POINTERS for below in ("", "*/") for path in folder.glob(f"{below}{_SITE}/{name}")]
    for path in (*scripts, *pointers):
        is_own_file = path.resolve() == folder.resolve() / path.relative_to(folder)
        if is_own_file and pattern.search(text := _text(path)):
            replace_file(path, os.fsencode(pattern.sub(lambda _: str(copy), text)), mode=0o600)


def _links_in(folder: Path) -> list[Path]:
    if folder.is_symlink():
        return [folder]
    return [Path(entry) for entry in entries_below(folder) if entry.is_symlink()]


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size <= _LARGEST_SCRIPT and b"\0" not in (data := path.read_bytes()):
            return os.fsdecode(data)
    return ""
