"""Verifies a finding against the code: whether its quote is in its file, and on which lines."""

import asyncio
import itertools
import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from parley_daemon.features.review.changes import diffs
from parley_daemon.features.review.changes.versions import TextOf
from parley_daemon.features.review.findings.searching import SearchableText, one_side
from parley_protocol.reviews import Finding


class Quoted(Struct, frozen=True):
    """The code that a finding quotes, in a form that identifies it after it has moved."""

    code: tuple[str, ...] = ()
    """The text of its lines, with white space folded."""
    neighbours: str = ""
    """The text around them. It is empty unless the same code stands elsewhere in the file too."""
    inputs: tuple[str, ...] = ()
    """The earlier lines that set the names which it uses."""
    function: str = ""
    fingerprint: str = ""
    """Changes with any code of that function."""


class LocatedFinding(Struct, frozen=True):
    """A finding, and the lines that it is about."""

    finding: Finding
    lines: range
    quoted: Quoted = Quoted()
    source: SearchableText | None = None
    """The text in which its quote was found."""
    reports: tuple["LocatedFinding", ...] = ()
    """For a merged finding, what each reviewer reported."""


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
        self._patch_lines = list(diffs.lines_of(patch))
        self.exists = text is not None or bool(patch)
        self._source = SearchableText(text or "")
        self._shown = {line.new for line in self._patch_lines}
        self._old_side = [line for line in self._patch_lines if line.sign != "+"]
        self._old_source = SearchableText("\n".join(line.text for line in self._old_side))

    def verify(self, finding: Finding) -> LocatedFinding:
        claimed = finding.line or 0
        source = self._source
        if not finding.quote.strip():  # the CLIs' own review prompts ask for a line, and for no quote
            finding.quote = source.line(claimed)
        quote = finding.quote
        only_removes = all(not line.startswith("+") for line in quote.split("\n"))
        lines = source.find(quote, near=claimed)
        if not (lines or only_removes):
            lines = source.find(one_side(quote, "+"), near=claimed)
        if lines:
            finding.line = claimed if claimed in lines else lines[0]
            finding.verified = True
            finding.in_diff = not self._shown.isdisjoint(lines)
            finding.excerpt = source.excerpt(lines)
            return LocatedFinding(finding, lines, _quoted(source, lines), source)
        if old_lines := self._old_source.find(quote, near=0) or self._old_source.find(one_side(quote, "-"), near=0):
            return self._verify_in_deleted_lines(finding, old_lines)
        finding.in_diff = claimed in self._shown or (not claimed and bool(self._shown))
        return _unverified(finding)

    def _verify_in_deleted_lines(self, finding: Finding, old_lines: range) -> LocatedFinding:
        """Verify a finding whose quote is only on the old side of the patch.

        Its lines become those that now stand where the deleted code was.
        """
        quoted = self._old_side[old_lines[0] - 1 : old_lines[-1]]
        deleted = [line for line in quoted if line.sign == "-"]
        if not deleted:
            return _unverified(finding)
        finding.line = deleted[0].new
        finding.verified = True
        finding.is_about_deleted_code = True
        finding.excerpt = "\n".join(f"{line.sign} {line.old:>4}  {line.text[:200]}" for line in quoted[:10])
        following = self._patch_lines[self._patch_lines.index(deleted[0]) :]
        added = sum(line.sign == "+" for line in itertools.takewhile(lambda line: line.sign != " ", following))
        lines = range(finding.line, finding.line + max(added, 1))
        return LocatedFinding(finding, lines, Quoted(code=self._old_source.code(old_lines)), self._old_source)


def _quoted(source: SearchableText, lines: range) -> Quoted:
    return Quoted(
        code=source.code(lines),
        neighbours=source.neighbours(lines),
        inputs=source.inputs(lines),
        function=source.function_at(lines)[0],
        fingerprint=source.fingerprint(lines),
    )


def _unverified(finding: Finding) -> LocatedFinding:
    return LocatedFinding(finding, range(finding.line or 0, (finding.line or 0) + 1))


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
