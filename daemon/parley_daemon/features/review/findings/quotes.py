"""Verifies a finding against the code: whether its quote is in its file, and on which lines."""

import asyncio
import bisect
import itertools
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from parley_daemon.features.review.changes import diffs
from parley_daemon.features.review.changes.versions import TextOf
from parley_protocol.reviews import Finding

_CONTEXT_LINES = 2
_MOST_OCCURRENCES = 1000
_MOST_SKIPPED = 2000  # characters that "..." may stand for
_SHORTEST_FRAGMENT = 4  # "x" is in any file
_FENCE = re.compile(r"\A\s*(?:```.*\n|`+)|`+\s*\Z")
_MARGIN = re.compile(r"^(?:\+|[ \t]*\d+[ \t]*[:|→])", re.M)  # of a diff, or of a listing with line numbers
_ELLIPSIS = re.compile(r"\.\.\.|…")


class LocatedFinding(NamedTuple):
    """A finding, and the lines that it is about. `code` and `neighbours` identify those lines after they have moved."""

    finding: Finding
    lines: range
    code: tuple[str, ...] = ()
    """The text of those lines, with white space folded."""
    neighbours: str = ""
    """The text around them. It is empty unless the same code stands elsewhere in the file too."""


class QuoteVerifier:
    """Looks up the quotes of one review's findings, reading each file once.

    `roots` are the folders in which the reviewers saw the files.
    """

    def __init__(self, text_of: TextOf, patches: Mapping[str, str], roots: Sequence[Path]) -> None:
        self._text_of = text_of
        self._patches = patches
        self._roots = roots
        self._files: dict[str, _ReviewedFile] = {}

    async def verify(self, finding: Finding) -> LocatedFinding:
        """Look for the finding's quote, and return the finding with its lines.

        If the quote is found, the finding's file and line are corrected in place, and it is marked as verified.
        """
        for name in _possible_paths(finding.file, self._roots):
            if name not in self._files:
                text = await self._text_of(name)
                self._files[name] = await asyncio.to_thread(_ReviewedFile, text, self._patches.get(name, ""))
            if (file := self._files[name]).exists:
                finding.file = name
                return await asyncio.to_thread(file.verify, finding)
        finding.in_diff = False
        return _unverified(finding)


class _ReviewedFile:
    """One file's new text, and the old lines that its patch shows."""

    def __init__(self, text: str | None, patch: str) -> None:
        lines = list(diffs.lines_of(patch))
        self.exists = text is not None or bool(patch)
        self._source = _SearchableText(text or "")
        self._shown = {line.new for line in lines}
        self._old_side = [line for line in lines if line.sign != "+"]
        self._old_source = _SearchableText("\n".join(line.text for line in self._old_side))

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
        if old_lines := self._old_source.find(finding.quote, near=0):
            return self._verify_in_deleted_lines(finding, old_lines)
        finding.in_diff = claimed in self._shown or (not claimed and bool(self._shown))
        return _unverified(finding)

    def _verify_in_deleted_lines(self, finding: Finding, old_lines: range) -> LocatedFinding:
        """Verify a finding whose quote is only on the old side of the patch.

        Its line becomes the one that now stands where the deleted code was.
        """
        quoted = self._old_side[old_lines[0] - 1 : old_lines[-1]]
        if not any(line.sign == "-" for line in quoted):
            return _unverified(finding)
        finding.line = quoted[0].new
        finding.verified = True
        finding.is_about_deleted_code = True
        finding.excerpt = "\n".join(f"{line.sign} {line.old:>4}  {line.text[:200]}" for line in quoted[:10])
        return LocatedFinding(finding, range(finding.line, finding.line + 1), self._old_source.code(old_lines))


def _unverified(finding: Finding) -> LocatedFinding:
    return LocatedFinding(finding, range(finding.line or 0, (finding.line or 0) + 1))


class _SearchableText:
    """A file with its white space folded, since agents seldom quote indentation faithfully."""

    def __init__(self, text: str) -> None:
        self._lines = text.removesuffix("\n").split("\n")
        folded = [f"{_fold(line)} ".lstrip() for line in self._lines]
        self._text = "".join(folded)
        self._ends = list(itertools.accumulate(map(len, folded)))

    def find(self, quote: str, *, near: int) -> range | None:
        """Return the lines of the quote's occurrence that is nearest to the line `near`, or None if there is none.

        The quote may have a code fence, a margin of `+` signs or line numbers, and "..." for skipped text.
        """
        unfenced = _FENCE.sub("", quote)
        bare = _MARGIN.sub("", unfenced)
        for pieces in ([quote], [unfenced], [bare], _ELLIPSIS.split(bare)):
            if occurrences := list(self._occurrences([_fold(piece) for piece in pieces if piece.strip()])):
                return min(occurrences, key=lambda found: 0 if near in found else abs(found[0] - near))
        return None

    def line(self, number: int) -> str:
        """Return the text of a line. If it is blank, return the first of the next two that is not."""
        nearby = self._lines[number - 1 : number + 2] if number else []
        return next((line.strip()[:1000] for line in nearby if line.strip()), "")

    def code(self, lines: range) -> tuple[str, ...]:
        """Return the first ten of these lines, folded, leaving out any that is too short to identify them."""
        folded = [_fold(line[:1000]) for line in self._lines[lines[0] - 1 : lines[:10][-1]]]
        return tuple(line for line in folded if len(line) >= _SHORTEST_FRAGMENT) or (" ".join(folded),)

    def neighbours(self, lines: range) -> str:
        """Return the text around these lines if their code occurs more than once in the file, and else ""."""
        if self._text.count(" ".join(self.code(lines))) < 2:
            return ""
        return _fold(" ".join(line[:1000] for line in self._lines[max(lines[0] - 3, 0) : lines[-1] + 1]))

    def excerpt(self, lines: range) -> str:
        """Return these lines and those around them, numbered, for a report."""
        shown = range(max(lines[0] - _CONTEXT_LINES, 1), min(lines[:10][-1] + _CONTEXT_LINES, len(self._lines)) + 1)
        return "\n".join(f"{'>' if n in lines else ' '} {n:>4}  {self._lines[n - 1][:200]}".rstrip() for n in shown)

    def _occurrences(self, pieces: list[str]) -> Iterator[range]:
        """Yield the lines of each occurrence of the first piece that the other pieces follow closely, in order."""
        start = -1
        for _ in range(_MOST_OCCURRENCES if pieces else 0):
            if (start := self._text.find(pieces[0], start + 1)) < 0:
                return
            first = bisect.bisect(self._ends, start)
            is_distinctive = len(pieces[0]) >= _SHORTEST_FRAGMENT or pieces[0] == _fold(self._lines[first][:1000])
            if is_distinctive and (end := self._end_of(pieces, start)):
                yield range(first + 1, bisect.bisect(self._ends, end - 1) + 2)

    def _end_of(self, pieces: list[str], position: int) -> int | None:
        """Return the position where the last piece ends, if all are found in order from `position`."""
        for piece in pieces:
            if (found := self._text.find(piece, position, position + _MOST_SKIPPED + len(piece))) < 0:
                return None
            position = found + len(piece)
        return position


def _fold(text: str) -> str:
    """Return the text with each run of white space as one space."""
    return " ".join(text.split())


def _possible_paths(file: str, roots: Sequence[Path]) -> list[str]:
    """Return the paths from the root that a reviewer's file name may mean: as given, and without a diff's `a/` or `b/`.

    A path outside the repository gives none.
    """
    for root in roots:
        file = file.removeprefix(f"{root}/")
    path = posixpath.normpath(file)
    if path.startswith(("/", "../")):
        return []
    return [path, path[2:]] if path.startswith(("a/", "b/")) else [path]
