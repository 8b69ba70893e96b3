"""Finds a reviewer's quote in a file, and tells which code the quoted lines depend on."""

import bisect
import hashlib
import html
import itertools
import re
from collections.abc import Iterator, Sequence

_CONTEXT_LINES = 2
_MOST_OCCURRENCES = 1000
_MOST_SKIPPED = 2000  # characters that may lie between two pieces of a quote
_MOST_LINES_AROUND = 200
_LINE_CHARACTERS = 1000
_SHORTEST_FRAGMENT = 4  # "x" is in any file
_FENCE = re.compile(r"\A\s*(?:```.*\n|`+)|`+\s*\Z")
_MARGIN = re.compile(r"^(?:\+|>? *\d+(?: *[:|→]|\t|  ))", re.M)  # of a diff, or of a listing with line numbers
_GAP = re.compile(r"\n|\.\.\.|…")
_COMMENT = re.compile(r"(?:^|(?<=\s))(?:#(?![\[!\w])|//|/\*|-- |<-+ |←).*|^\* .*|^\*/")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_DEFINITION = re.compile(
    r"""\b(?:def|fn|func|function|sub)\s+(?:\([^()]*\)\s*)?(\w+)
    | \b(\w+)\s*=\s*(?:async\s*)?(?:function\b|\([^()]*\)\s*=>)
    | \b(?!(?:if|for|while|switch|catch|match)\b)(\w+)\s*\([^()]*\)[^;=(){}]*\{\s*$""",
    re.X,
)
_ASSIGNMENT = re.compile(r"([^=(]*?[^=!<>(])=(?![=>])|for\s(.*?)\s(?:in|of)\s")
_NAME = re.compile(r"[^\W\d]\w*")
_DECLARING = {"const", "let", "mut", "var", "self", "this"}


class SearchableText:
    """A file with its white space folded, since agents seldom quote indentation faithfully. Lines count from 1."""

    def __init__(self, text: str) -> None:
        self._lines = text.removesuffix("\n").split("\n")
        folded = [f"{_fold(line)} ".lstrip() for line in self._lines]
        self._text = "".join(folded)
        self._ends = list(itertools.accumulate(map(len, folded)))

    def find(self, quote: str, *, near: int) -> range | None:
        """Return the lines of the quote's occurrence that is nearest to the line `near`, or None if there is none."""
        for pieces in _readings(quote):
            if lines := self._nearest([_fold(piece) for piece in pieces if piece.strip()], near):
                return lines
        return None

    def find_code(self, code: Sequence[str], *, near: int) -> range | None:
        """Return where the lines that `code` once gave are now, if none of them has changed."""
        lines = self._nearest(list(code), near)
        return lines if lines and set(code) <= {*self._folded(lines), *self.code(lines)} else None

    def line(self, number: int) -> str:
        """Return the text of a line. If it is blank, return the first of the next two that is not."""
        nearby = self._lines[number - 1 : number + 2] if number else []
        return next((line.strip()[:_LINE_CHARACTERS] for line in nearby if line.strip()), "")

    def code(self, lines: range) -> tuple[str, ...]:
        """Return the first ten of these lines, folded, without comments and lines too short to identify them."""
        folded = self._folded(lines)
        telling = [line for line in folded if len(line) >= _SHORTEST_FRAGMENT and not _COMMENT.match(line)]
        return tuple(telling[:10]) or (" ".join(folded[:10]).strip(),)

    def neighbours(self, lines: range) -> str:
        """Return the text around these lines if their code occurs more than once in the file, and else ""."""
        if self._text.count(" ".join(self.code(lines))) < 2:
            return ""
        return _fold(" ".join(self._folded(range(max(lines[0] - 2, 1), lines[-1] + 2))))

    def inputs(self, lines: range) -> tuple[str, ...]:
        """Return the earlier lines of the same function which set a name that these lines use, directly or not."""
        _, function = self.function_at(lines)
        first = function[0] if function != lines else max(lines[0] - _MOST_LINES_AROUND, 1)
        used = set(_NAME.findall(" ".join(self.code(lines)))) - _DECLARING
        found = []
        for line in reversed(self._folded(range(first, lines[0]))):
            assignment = None if _COMMENT.match(line) else _ASSIGNMENT.match(line)
            if assignment and used.intersection(_NAME.findall(assignment[1] or assignment[2])):
                found.append(line)
                used |= set(_NAME.findall(line)) - _DECLARING
        return tuple(found[:10])

    def fingerprint(self, lines: range) -> str:
        """Return a digest of the function that holds these lines. Its comments and layout do not count."""
        _, function = self.function_at(lines)
        code = "".join(_COMMENT.sub("", line) for line in self._folded(function))
        return hashlib.sha256(ascii("".join(code.split())).encode()).hexdigest()[:16]

    def function_at(self, lines: range) -> tuple[str, range]:
        """Return the name and the lines of the function around these lines, going by indentation.

        Where there is none, return "" and the lines themselves.
        """
        depth = self._indentation(lines[0]) + 1
        for first in range(lines[0], max(lines[0] - _MOST_LINES_AROUND, 0), -1):
            line = self._lines[first - 1][:_LINE_CHARACTERS]
            if line.strip(" \t\r)]{:") and self._indentation(first) < depth and not line.lstrip().startswith(")"):
                depth = self._indentation(first)
                if definition := _DEFINITION.search(line):
                    return definition[definition.lastindex or 0], range(first, self._end_of_block(lines[-1], depth))
        return "", lines

    def excerpt(self, lines: range) -> str:
        """Return these lines and those around them, numbered, for a report."""
        shown = range(max(lines[0] - _CONTEXT_LINES, 1), min(lines[:10][-1] + _CONTEXT_LINES, len(self._lines)) + 1)
        return "\n".join(f"{'>' if n in lines else ' '} {n:>4}  {self._lines[n - 1][:200]}".rstrip() for n in shown)

    def _folded(self, lines: range) -> list[str]:
        return [_fold(line[:_LINE_CHARACTERS]) for line in self._lines[lines.start - 1 : lines.stop - 1]]

    def _indentation(self, number: int) -> int:
        line = self._lines[number - 1]
        return len(line) - len(line.lstrip())

    def _end_of_block(self, inside: int, depth: int) -> int:
        """Return the first line after `inside` that is indented by no more than `depth`."""
        last = min(inside + _MOST_LINES_AROUND, len(self._lines))
        later = (n for n in range(inside + 1, last + 1) if self._lines[n - 1].strip() and self._indentation(n) <= depth)
        return next(later, last + 1)

    def _nearest(self, pieces: list[str], near: int) -> range | None:
        """Return the occurrence of the pieces that is nearest to a line, and of those the shortest."""

        def remoteness(found: range) -> tuple[int, int]:
            return 0 if near in found else abs(found[0] - near), len(found)

        return min(self._occurrences(pieces), key=remoteness, default=None)

    def _occurrences(self, pieces: list[str]) -> Iterator[range]:
        """Yield the lines of each occurrence of the first piece that the other pieces follow closely, in order."""
        start = -1
        for _ in range(_MOST_OCCURRENCES if pieces and pieces[0] else 0):
            if (start := self._text.find(pieces[0], start + 1)) < 0:
                return
            first = bisect.bisect(self._ends, start)
            is_whole_line = pieces[0] == _fold(self._lines[first][:_LINE_CHARACTERS])
            if (len(pieces[0]) >= _SHORTEST_FRAGMENT or is_whole_line) and (end := self._end_of(pieces, start)):
                yield range(first + 1, bisect.bisect(self._ends, end - 1) + 2)

    def _end_of(self, pieces: list[str], position: int) -> int | None:
        """Return the position where the last piece ends, if all are found in order from `position`."""
        for piece in pieces:
            if (found := self._text.find(piece, position, position + _MOST_SKIPPED + len(piece))) < 0:
                return None
            position = found + len(piece)
        return position


def one_side(quote: str, sign: str) -> str:
    """Return a quote from a diff as it stands in the new file, for "+", or in the old one, for "-"."""
    other = "-" if sign == "+" else "+"
    lines = _FENCE.sub("", quote).split("\n")
    return "\n".join(line.removeprefix(sign) for line in lines if not line.startswith((other, "@@")))


def _readings(quote: str) -> Iterator[list[str]]:
    """Yield the ways to read a quote, the most literal first. Each is pieces that must be found in that order.

    Models add fences, line numbers and remarks of their own, leave lines out, and escape characters twice.
    """
    unfenced = _FENCE.sub("", quote)
    bare = _MARGIN.sub("", unfenced)
    yield from ([quote], [unfenced], [bare])
    unescaped = html.unescape(bare.replace("\\n", "\n").replace("\\t", " ").replace('\\"', '"'))
    for text in (bare, unescaped.translate(_STRAIGHT_QUOTES)):
        yield _GAP.split(text)
        yield _GAP.split("\n".join(_COMMENT.sub("", line.strip()) for line in text.split("\n")))


def _fold(text: str) -> str:
    """Return the text with each run of white space as one space."""
    return " ".join(text.split())
