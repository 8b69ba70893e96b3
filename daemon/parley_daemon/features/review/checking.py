"""Checks a finding against the code: whether its quote is in its file, and on which lines."""

import asyncio
import bisect
import itertools
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from parley_daemon.features.review.changes import Changes
from parley_protocol.panels import Finding

_CONTEXT_LINES = 2
_MOST_PLACES = 1000
_MOST_SKIPPED = 2000  # characters that "..." may stand for
_SHORTEST_FRAGMENT = 4  # "x" is in any file
_FENCE = re.compile(r"\A\s*(?:```.*\n|`+)|`+\s*\Z")
_MARGIN = re.compile(r"^(?:\+|[ \t]*\d+[ \t]*[:|→])", re.M)  # of a diff, or of a listing with line numbers
_ELLIPSIS = re.compile(r"\.\.\.|…")


class Placed(NamedTuple):
    """A finding, and the lines that it is about."""

    finding: Finding
    lines: range


class Checker:
    """Checks the findings of one review. It reads each file once."""

    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._sources: dict[str, _Source | None] = {}

    async def place(self, finding: Finding) -> Placed:
        """Corrects the finding's file and line, and marks it as verified, if its quote is found."""
        claimed = finding.line or 0
        for file in _spellings(finding.file, f"{self._changes.root}/"):
            if source := await self._source(file):
                finding.file = file
                if lines := await asyncio.to_thread(source.find, finding.quote, near=claimed):
                    finding.line = claimed if claimed in lines else lines[0]
                    finding.verified = True
                    finding.excerpt = source.excerpt(lines)
                    return Placed(finding, lines)
                break
        return Placed(finding, range(claimed, claimed + 1))

    async def _source(self, file: str) -> "_Source | None":
        if file not in self._sources:
            text = await self._changes.text_of(file)
            self._sources[file] = None if text is None else await asyncio.to_thread(_Source, text)
        return self._sources[file]


class _Source:
    """A file with its white space folded, since agents seldom quote indentation faithfully."""

    def __init__(self, text: str) -> None:
        self._lines = text.removesuffix("\n").split("\n")
        folded = [f"{_fold(line)} ".lstrip() for line in self._lines]
        self._text = "".join(folded)
        self._ends = list(itertools.accumulate(map(len, folded)))

    def find(self, quote: str, *, near: int) -> range | None:
        """Of the places where the quote stands, the one nearest to that line."""
        unfenced = _FENCE.sub("", quote)
        bare = _MARGIN.sub("", unfenced)
        for pieces in ([quote], [unfenced], [bare], _ELLIPSIS.split(bare)):
            if places := list(self._places([_fold(piece) for piece in pieces if piece.strip()])):
                return min(places, key=lambda place: 0 if near in place else abs(place[0] - near))
        return None

    def excerpt(self, lines: range) -> str:
        shown = range(max(lines[0] - _CONTEXT_LINES, 1), min(lines[:10][-1] + _CONTEXT_LINES, len(self._lines)) + 1)
        return "\n".join(f"{'>' if n in lines else ' '} {n:>4}  {self._lines[n - 1][:200]}".rstrip() for n in shown)

    def _places(self, pieces: list[str]) -> Iterator[range]:
        """Where the first piece stands, with each of the others soon after the one before."""
        start = -1
        for _ in range(_MOST_PLACES if pieces else 0):
            if (start := self._text.find(pieces[0], start + 1)) < 0:
                return
            first = bisect.bisect(self._ends, start)
            is_telling = len(pieces[0]) >= _SHORTEST_FRAGMENT or pieces[0] == _fold(self._lines[first][:1000])
            if is_telling and (end := self._end_of(pieces, start)):
                yield range(first + 1, bisect.bisect(self._ends, end - 1) + 2)

    def _end_of(self, pieces: list[str], position: int) -> int | None:
        for piece in pieces:
            if (found := self._text.find(piece, position, position + _MOST_SKIPPED + len(piece))) < 0:
                return None
            position = found + len(piece)
        return position


def _fold(text: str) -> str:
    return " ".join(text.split())


def _spellings(file: str, root: str) -> list[str]:
    """As given, and without the prefix that a diff puts on it."""
    path = posixpath.normpath(file.removeprefix(root))
    if path.startswith(("/", "../")):
        return []
    return [path, path[2:]] if path.startswith(("a/", "b/")) else [path]
