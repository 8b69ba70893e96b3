"""Editable installs, which name a checkout by its absolute path, and would make a check in a copy run the original."""

import base64
import contextlib
import fnmatch
import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from parley_daemon.system.disk.files import replace_file
from parley_daemon.system.sandbox.view import path_pattern

_SITE = "lib*/python*/site-packages"
_POINTERS = ("*.pth", "*.egg-link", "__editable__*.py", "_*editable*.py")
_RECORDS = ("pyvenv.cfg", ".tox-info.json", "direct_url.json", ".modules.yaml", ".pnpm-workspace-state*.json")
_LARGEST_TEXT = 32_000_000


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


def poetry_environment(project: Path, env: Mapping[str, str]) -> Path | None:
    """Return the environment that Poetry keeps for a project outside it. Its name has a hash of the project's path."""
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(project)).digest()).decode()[:8]
    home = Path(env.get("HOME", "/"))
    caches = (env.get("POETRY_CACHE_DIR"), Path(env.get("XDG_CACHE_HOME") or home / ".cache", "pypoetry"))
    folders = [Path(cache, "virtualenvs") for cache in (*caches, home / "Library/Caches/pypoetry") if cache]
    folders[:0] = map(Path, filter(None, [env.get("POETRY_VIRTUALENVS_PATH")]))
    found = [each for folder in folders for each in folder.glob(f"*-{digest}-py*")]
    return max(found, key=lambda each: each.stat().st_mtime, default=None)


def may_name_the_checkout(path: Path) -> bool:
    """Return whether a file among installed packages is of a kind that has absolute paths: a script, or a pointer."""
    is_pointer = any(fnmatch.fnmatchcase(path.name, pattern) for pattern in (*_POINTERS, *_RECORDS))
    return is_pointer or path.parent.name in ("bin", ".bin") or path.is_symlink()


def repoint(path: Path, original: Path, copy: Path) -> None:
    """Make a copied link or text file name the copy wherever it named the original.

    A file keeps its time, so that a build is still incremental.
    """
    pattern = re.compile(path_pattern(original))
    if path.is_symlink():
        if pattern.match(target := str(path.readlink())):
            path.unlink()
            path.symlink_to(pattern.sub(lambda _: str(copy), target, count=1))
    elif str(original) in (text := _text(path)):
        status = path.stat()
        replace_file(path, os.fsencode(pattern.sub(lambda _: str(copy), text)), mode=0o600)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size <= _LARGEST_TEXT and b"\0" not in (data := path.read_bytes()):
            return os.fsdecode(data)
    return ""
