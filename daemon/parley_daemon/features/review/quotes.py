"""Checks a finding against the code: whether its quote is in its file, and on which lines."""

import asyncio
import bisect
import itertools
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from parley_daemon.features.review import diffs
from parley_daemon.features.review.versions import TextOf
from parley_protocol.reviews import Finding

_CONTEXT_LINES = 2
_MOST_PLACES = 1000
_MOST_SKIPPED = 2000  # characters that "..." may stand for
_SHORTEST_FRAGMENT = 4  # "x" is in any file
_FENCE = re.compile(r"\A\s*(?:```.*\n|`+)|`+\s*\Z")
_MARGIN = re.compile(r"^(?:\+|[ \t]*\d+[ \t]*[:|→])", re.M)  # of a diff, or of a listing with line numbers
_ELLIPSIS = re.compile(r"\.\.\.|…")


class LocatedFinding(NamedTuple):
    """A finding, and the lines that it is about. `code` and `neighbours` tell those lines again after they move."""

    finding: Finding
    lines: range
    code: tuple[str, ...] = ()
    neighbours: str = ""
    """The lines around them, if the same code stands elsewhere in the file too."""


class QuoteVerifier:
    """Checks the findings of one review. It reads each file once. `roots` are where reviewers saw the files."""

    def __init__(self, text_of: TextOf, patches: Mapping[str, str], roots: Sequence[Path]) -> None:
        self._text_of = text_of
        self._patches = patches
        self._roots = roots
        self._files: dict[str, _File] = {}

    async def verify(self, finding: Finding) -> LocatedFinding:
        """Corrects the finding's file and line, and marks it as verified, if its quote is found."""
        for name in _spellings(finding.file, self._roots):
            if name not in self._files:
                text = await self._text_of(name)
                self._files[name] = await asyncio.to_thread(_File, text, self._patches.get(name, ""))
            if (file := self._files[name]).exists:
                finding.file = name
                return await asyncio.to_thread(file.verify, finding)
        finding.in_diff = False
        return _unverified(finding)


class _File:
    def __init__(self, text: str | None, patch: str) -> None:
        lines = list(diffs.lines_of(patch))
        self.exists = text is not None or bool(patch)
        self._source = _Source(text or "")
        self._shown = {line.new for line in lines}
        self._old_side = [line for line in lines if line.sign != "+"]
        self._old_source = _Source("\n".join(line.text for line in self._old_side))

    def verify(self, finding: Finding) -> LocatedFinding:
        claimed = finding.line or 0
        source = self._source
        if not finding.quote.strip():  # the CLIs' own review prompts ask for a line, and for no quote
            finding.quote = source.line(claimed)
        if lines := source.find(finding.quote, near=claimed):
            finding.line = claimed if claimed in lines else lines[0]
            finding.verified = True
            finding.in_diff = not self._shown.isdisjoint(lines)
            finding.excerpt = source.excerpt(lines)
            return LocatedFinding(finding, lines, source.code(lines), source.neighbours(lines))
        if places := self._old_source.find(finding.quote, near=0):
            return self._verify_in_deleted_lines(finding, places)
        finding.in_diff = claimed in self._shown or (not claimed and bool(self._shown))
        return _unverified(finding)

    def _verify_in_deleted_lines(self, finding: Finding, places: range) -> LocatedFinding:
        """Its line becomes the one that now stands at the gap."""
        quoted = self._old_side[places[0] - 1 : places[-1]]
        if not any(line.sign == "-" for line in quoted):
            return _unverified(finding)
        finding.line = quoted[0].new
        finding.verified = True
        finding.is_about_deleted_code = True
        finding.excerpt = "\n".join(f"{line.sign} {line.old:>4}  {line.text[:200]}" for line in quoted[:10])
        return LocatedFinding(finding, range(finding.line, finding.line + 1), self._old_source.code(places))


def _unverified(finding: Finding) -> LocatedFinding:
    return LocatedFinding(finding, range(finding.line or 0, (finding.line or 0) + 1))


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

    def line(self, number: int) -> str:
        """Or the next that is not blank, if that is close by."""
        nearby = self._lines[number - 1 : number + 2] if number else []
        return next((line.strip()[:1000] for line in nearby if line.strip()), "")

    def code(self, lines: range) -> tuple[str, ...]:
        folded = [_fold(line[:1000]) for line in self._lines[lines[0] - 1 : lines[:10][-1]]]
        return tuple(line for line in folded if len(line) >= _SHORTEST_FRAGMENT) or (" ".join(folded),)

    def neighbours(self, lines: range) -> str:
        if self._text.count(" ".join(self.code(lines))) < 2:
            return ""
        return _fold(" ".join(line[:1000] for line in self._lines[max(lines[0] - 3, 0) : lines[-1] + 1]))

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


def _spellings(file: str, roots: Sequence[Path]) -> list[str]:
    """As given, and without the prefix that a diff puts on it."""
    for root in roots:
        file = file.removeprefix(f"{root}/")
    path = posixpath.normpath(file)
    if path.startswith(("/", "../")):
        return []
    return [path, path[2:]] if path.startswith(("a/", "b/")) else [path]
