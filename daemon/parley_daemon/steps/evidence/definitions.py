"""Finds the tests that a file defines, by their first lines and their indentation.

This only tells which tests a change has added, edited or removed. Where it finds none, or the rest of the file has
changed too, all the file's tests are run on the further trees. So a miss costs time, and not a result.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

_FIRST_LINE = re.compile(
    r"""\s*(?:
        (?:(?:pub|async)\s+)*(?:def|fn|func)\s+(?P<function>\w+)
        | (?:it|test|specify|@test)(?:\.\w+)*[(\s]\s*(?P<quote>['"`])(?P<title>.*?)(?P=quote)
    )""",
    re.X,
)
_ATTRIBUTE = re.compile(r"\s*(@|#\[)")
_COMMENT = re.compile(r"\s*(//|#(\s|$))")
_IMPORT = re.compile(r"\s*(import\b|from \S+ import\b|use \S.*;|(const|let|var) .*= require\(|\"[\w./-]+\"$)")
_LONGEST_LINE = 2000


class Definitions(NamedTuple):
    """A file, taken apart. Blank lines and lines of comment are in no part."""

    tests: dict[str, list[str]]
    """The lines of each test, with its decorators or attributes, by its name."""
    imported: set[str]
    """The words of its imports."""
    rest: list[str]

    def has_only_other_tests_than(self, earlier: "Definitions") -> bool:
        """Return whether nothing has changed but tests, and imports that were added."""
        return self.rest == earlier.rest and self.imported >= earlier.imported


def definitions_in(text: str, names: Collection[str]) -> Definitions:
    """Take a file apart. `names` are those of the tests that have been seen to run."""
    found = Definitions({}, set(), [])
    test: list[str] | None = None
    test_indent = 0
    for line in text.splitlines():
        if not line.strip() or _COMMENT.match(line):
            continue
        indent = len(line) - len(line.lstrip())
        if test is not None and (indent > test_indent or (indent == test_indent and line[indent] in ")]}")):
            test.append(line)
            continue
        test = None
        start = _FIRST_LINE.match(line[:_LONGEST_LINE])
        name = start and (start["function"] or start["title"])
        if name and name in names:
            test = found.tests.setdefault(name, [])
            test_indent = indent
            while found.rest and _ATTRIBUTE.match(found.rest[-1]):
                test.append(found.rest.pop())
            test.append(line)
        elif _IMPORT.match(line[:_LONGEST_LINE]):
            found.imported.update(re.findall(r"\w+", line))
        else:
            found.rest.append(line)
    return found
