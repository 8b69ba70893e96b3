"""The project's files, each read and parsed again only when it has changed."""

import ast
import hashlib
import io
import os
import stat
import time
import tokenize
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from parley_common.documents import read_text
from parley_protocol.errors import ParleyError
from parley_protocol.limits import MIB
from parley_registry.inputs import CollectorContext
from parley_registry.records import Place

_MOST_BYTES = 4 * MIB
_COARSEST_CLOCK_NS = 2 * 10**9


class Unreadable(Exception):
    """A file that cannot be read or parsed, and where."""

    def __init__(self, path: object, line: int, cause: str) -> None:
        super().__init__(cause)
        self.path = str(path)
        self.line = line
        self.place = Place(self.path, line)


class Source:
    """One version of one file.

    `data` is None if it is absent, or if it cannot be read, which `problem` then explains.
    """

    def __init__(self, path: str, data: bytes | None, problem: str = "", *, keep: bool = True) -> None:
        self.path = path
        self.exists = data is not None or bool(problem)
        self.digest = hashlib.blake2b(data if data is not None else problem.encode(), digest_size=16).digest()
        self._data = data if keep else None
        self._problem = problem

    def text(self) -> str:
        if self._data is None:
            raise Unreadable(self.path, 1, self._problem or "there is no such file")
        try:
            return read_text(self._data, "")
        except ParleyError as error:
            try:  # Python source may declare another encoding
                return self._data.decode(tokenize.detect_encoding(io.BytesIO(self._data).readline)[0])
            except (SyntaxError, ValueError):
                raise Unreadable(self.path, 1, error.message.strip(": .")) from None

    def mentions(self, word: bytes) -> bool:
        """Return whether the file's bytes contain `word`. This works for a file that cannot be parsed too."""
        return word in (self._data or b"")

    @property
    def tree(self) -> ast.Module:
        if isinstance(self._parsed, Unreadable):
            raise Unreadable(self.path, self._parsed.line, str(self._parsed))
        return self._parsed

    @cached_property
    def _parsed(self) -> ast.Module | Unreadable:
        """The file's syntax tree, or the reason why there is none.

        Functions keep only their docstrings, because their bodies are most of a file and of no use here.
        """
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self.text())
        except Unreadable as error:
            return error
        except SyntaxError as error:
            return Unreadable(self.path, error.lineno or 1, error.msg)
        except (ValueError, RecursionError, MemoryError) as error:
            return Unreadable(self.path, 1, f"it cannot be parsed: {error}")
        for node in tree.body:
            for member in node.body if isinstance(node, ast.ClassDef) else (node,):
                if isinstance(member, (ast.FunctionDef, ast.AsyncFunctionDef)) and not _may_forward_arguments(member):
                    member.body = member.body[:1] if isinstance(member.body[0], ast.Expr) else []
        return tree


def _may_forward_arguments(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Return whether this is a constructor with `**kwargs`.

    Only its body shows whether it hands them to its base class's constructor, so that body is kept.
    """
    return function.name == "__init__" and function.args.kwarg is not None


class _Entry(NamedTuple):
    stamp: tuple[int, ...] | None
    source: Source


class Sources:
    """The input files of one project, as they were last seen."""

    def __init__(self, *, digests_only: bool = False) -> None:
        self._digests_only = digests_only
        self._entries: dict[str, _Entry] = {}

    def snapshot(self, ctx: CollectorContext) -> tuple[dict[str, Source], int]:
        """Return every input file as it is now, and how many of them are new or changed since the last call."""
        named = (ctx.tools_path, ctx.internal_args_path, *ctx.types_files)
        paths = [*_python_files(ctx.scan_dir, ctx.skip_parts), *map(str, filter(None, named))]
        before = self._entries
        self._entries = {path: self._current_entry(path) for path in paths}
        sources = {path: entry.source for path, entry in self._entries.items()}
        return sources, sum(s.exists and (p not in before or before[p].source is not s) for p, s in sources.items())

    def _current_entry(self, path: str) -> _Entry:
        """Return the file's entry. The file is read again only if its size, times or inode may have changed."""
        known = self._entries.get(path)
        stamp = None
        try:
            status = os.stat(path)  # noqa: PTH116 - thousands of times a call
            stamp = status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
            if known and known.stamp == stamp:
                return known
            if time.time_ns() - status.st_ctime_ns < _COARSEST_CLOCK_NS:
                stamp = None  # another edit could still get the same stamp, so the content decides next time
            if stat.S_ISREG(status.st_mode) and status.st_size <= _MOST_BYTES:
                source = Source(path, Path(path).read_bytes(), keep=not self._digests_only)
            else:
                source = Source(path, None, f"it is not a plain file of at most {_MOST_BYTES // MIB} MiB")
        except FileNotFoundError:
            source = Source(path, None)
        except OSError as error:
            source = Source(path, None, error.strerror or "it cannot be read")
        same = known and (known.source.digest, known.source.exists) == (source.digest, source.exists)
        return _Entry(stamp, known.source if known and same else source)


def fingerprint(sources: dict[str, Source]) -> object:
    """Return a value that is equal for two snapshots of the same files with the same contents."""
    return [(path, source.digest, source.exists) for path, source in sources.items()]


def _python_files(folder: Path, skipped: tuple[str, ...]) -> Iterator[str]:
    """Yield the Python files below `folder`, except in hidden and skipped folders and virtual environments."""
    pending = [str(folder)]
    while pending:  # one level at a time, since `os.walk` recurses, and fails about 1,000 folders down
        parent, folders, files = next(os.walk(pending.pop()), ("", [], []))
        yield from (f"{parent}/{name}" for name in sorted(files) if name.endswith(".py"))
        if "pyvenv.cfg" not in files:
            below = [Path(parent, name) for name in sorted(folders) if name not in skipped and name[0] != "."]
            pending += [str(path) for path in reversed(below) if not os.path.islink(path)]  # noqa: PTH114
