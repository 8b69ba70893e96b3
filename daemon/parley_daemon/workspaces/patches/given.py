"""Reads a patch that a user gives: git's own, that of `diff -u`, or several of those one after the other."""

import re
from pathlib import Path

HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
APPLY = ("apply", "--ignore-whitespace", "--unidiff-zero")
"""The git command that takes a `GivenPatch`, also one that was made with `-U0`."""

_GIT_HEADER = "diff --git "
_NO_FILE = "/dev/null"
_NAME = re.compile(r"^(--- |\+\+\+ )([^\t\r\n]*)", re.M)
_HALF_CHARACTER = re.compile("[\ud800-\udc7f\udd00-\udfff]")


class GivenPatch:
    """A patch as one part for each file, in which every name has one leading folder, such as `a/`, to strip."""

    def __init__(self, data: bytes, root: Path) -> None:
        """`root` is the checkout, whose files tell whether a name in a plain diff has a prefix."""
        self.text = data.decode(errors="surrogateescape")
        ended = self.text if self.text.endswith("\n") else f"{self.text}\n"
        self.parts = [_with_prefixes(part, root) for part in split_by_file(ended)]

    @property
    def data(self) -> bytes:
        """What `git apply` is to read."""
        return "".join(self.parts).encode(errors="surrogateescape")

    @property
    def directions(self) -> list[tuple[str, ...]]:
        """The options of `git apply` for both directions, in the order in which to try them.

        Without context, lines can be added anywhere. So the direction that has to find the added lines comes first.
        """
        adds_lines = any(re.search(r"^\+(?!\+\+ )", part, re.M) for part in self.parts)
        return [("--reverse",), ()] if adds_lines else [(), ("--reverse",)]


def patch_bytes(text: str) -> bytes:
    """Return the bytes of a request's patch. A client sends a byte that is no UTF-8 as a lone surrogate."""
    return _HALF_CHARACTER.sub("\ufffd", text).encode(errors="surrogateescape")


def split_by_file(diff: str) -> list[str]:
    """Split a diff into one patch for each file. Anything before the first, such as the text of a mail, is dropped."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", diff)
    parts: list[list[str]] = []
    git_header = ""  # of a file whose `---` line may still come
    old_left = new_left = 0
    for number, line in enumerate(lines):
        if line.startswith(_GIT_HEADER):
            parts.append([])
            git_header = line
            old_left = new_left = 0
        elif old_left > 0 or new_left > 0:
            old_left -= line[0] not in "+\\"
            new_left -= line[0] not in "-\\"
        elif hunk := HUNK.match(line):
            old_left, new_left = int(hunk[2] or 1), int(hunk[4] or 1)
        elif line.startswith("--- ") and _begins_hunks(lines[number + 1 : number + 3]):
            names = [name for _, name in _NAME.findall(line + lines[number + 1])]
            if not (git_header and all(name in git_header or name == _NO_FILE for name in names)):
                parts.append([])
            git_header = ""
        if parts:
            parts[-1].append(line)
    return ["".join(part) for part in parts]


def _begins_hunks(lines: list[str]) -> bool:
    return len(lines) == 2 and lines[0].startswith("+++ ") and lines[1].startswith("@@ ")


def _with_prefixes(patch: str, root: Path) -> str:
    header, mark, hunks = patch.partition("\n@@ ")
    header = _git_header(header) if header.startswith(_GIT_HEADER) else _plain_header(header, root)
    return header + mark + hunks


def _git_header(header: str) -> str:
    """Return git's header with `a/` and `b/`, if it was made with `--no-prefix`."""
    names = re.split(r"[\r\n]", header, maxsplit=1)[0].removeprefix(_GIT_HEADER)
    moved = re.findall(r"^(?:rename|copy) (?:from|to) ([^\r\n]*)", header, re.M)
    old, new = moved if len(moved) == 2 else [names[: len(names) // 2]] * 2
    if names != f"{old} {new}":
        return header
    header = header.replace(_GIT_HEADER + names, f"{_GIT_HEADER}{_prefixed('a', old)} {_prefixed('b', new)}", 1)
    return _renamed(header, old, new)


def _plain_header(header: str, root: Path) -> str:
    """Return the two lines that begin a plain diff, with the file's path from the root after `a/` and `b/`."""
    old, new = (name for _, name in _NAME.findall(header))
    if _NO_FILE in (old, new):
        old = new = new if old == _NO_FILE else old
    quote = '"' if new.startswith('"') else ""
    path = quote + _path_from_root(old.strip('"'), new.strip('"'), root) + quote
    return _renamed(header, path, path)


def _path_from_root(old: str, new: str, root: Path) -> str:
    """Return the file that the two names of a plain diff stand for."""
    old_folder, _, old_rest = old.partition("/")
    folder, _, rest = new.partition("/")
    if rest and rest == old_rest and folder != old_folder:
        return rest
    name = old if new.startswith(old) else new  # as in `diff -u app.py app.py.new`
    folder, _, rest = name.partition("/")
    is_folder_here = bool(folder) and any(each.name == folder for each in root.iterdir())
    return name.removeprefix("./") if is_folder_here or not rest else rest


def _renamed(header: str, old: str, new: str) -> str:
    """Return a header with those paths, and their prefixes, in its `---` and `+++` lines."""
    names = {"--- ": _prefixed("a", old), "+++ ": _prefixed("b", new)}
    return _NAME.sub(lambda line: line[0] if line[2] == _NO_FILE else line[1] + names[line[1]], header)


def _prefixed(prefix: str, name: str) -> str:
    return f'"{prefix}/{name[1:]}' if name.startswith('"') else f"{prefix}/{name}"
