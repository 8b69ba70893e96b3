"""Tells what a change does to each test, and so which tests have to be run on the further trees."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from parley_daemon.steps.collecting.results import CaseResult
from parley_daemon.steps.collecting.runners.cargo import DOC_TEST
from parley_daemon.steps.evidence.definitions import Definitions, definitions_in
from parley_daemon.steps.evidence.trees import ChangedFile, SplitChange

_MISSING_NAME = re.compile(
    r"""No\ module\ named\ '(?:\w+\.)*(\w+)' | cannot\ import\ name\ '(\w+)'
    | (?:module|type\ object)\ '[\w.]+'\ has\ no\ attribute\ '(\w+)' | object\ has\ no\ attribute\ '(\w+)'
    | (\w+)\)?\ is\ not\ a\ (?:function|constructor) | Cannot\ find\ module\ '[^']*?(\w+)(?:\.\w+)?'""",
    re.X,
)


class _FileEdit:
    """One changed file of tests."""

    def __init__(self, file: ChangedFile, names: Collection[str]) -> None:
        self.file = file
        self.old: Definitions = definitions_in(file.before, names)
        self.new: Definitions = definitions_in(file.after, names)
        self.names = self.old.tests.keys() | self.new.tests.keys()
        self.changes_only_tests = bool(self.names) and self.new.has_only_other_tests_than(self.old)

    def edits(self, name: str) -> bool:
        """Return whether the test of that name has changed. One whose definition was not found may have."""
        if name not in self.names:
            return not self.changes_only_tests
        return self.old.tests.get(name) != self.new.tests.get(name)


class Edits:
    """What a change does to the tests that have been seen on the base or with the change."""

    def __init__(self, split: SplitChange, tests: Collection[CaseResult]) -> None:
        self._split = split
        names = {test.name for test in tests}
        edits = [_FileEdit(file, names) for file in split.tests]
        self._by_path = {side.path: edit for edit in edits for side in edit.file.difference[1:]}
        self._by_name = {name: edit for edit in edits for name in edit.names}
        self._units: dict[_FileEdit, set[tuple[str, str]]] = {edit: set() for edit in edits}
        for test in tests:
            if edit := self._edit_of(test):
                self._units[edit].add((test.runner, test.unit))
        self._whole_units = {unit for edit in edits if not edit.changes_only_tests for unit in self._units[edit]}
        self.affects_every_test = split.changes_harness or not all(self._units.values())
        """Whether it changes a file that holds no test, such as a helper or a golden file, on which any may rest."""
        self._words_before = _words(file.before for file in split.tests)
        self._words_after = _words(file.after for file in split.tests)
        new_words = _words(f"{file.difference.after.path} {file.after}" for file in split.code)
        old_words = _words(f"{file.difference.before.path} {file.before}" for file in split.code if file.before)
        fewer_examples = (file for file in split.code if file.after.count(">>>") < file.before.count(">>>"))
        self._loses_doctests = {file.difference.before.path for file in fewer_examples}
        self._new_in_code = new_words.keys() - old_words.keys()

    def may_affect(self, test: CaseResult) -> bool:
        """Return whether the test could come out otherwise with the change's tests than with the base's."""
        return self.affects_every_test or (test.runner, test.unit) in self._whole_units or self.is_edited(test)

    def is_edited(self, test: CaseResult) -> bool:
        edit = self._edit_of(test)
        return edit is not None and edit.edits(test.name)

    def is_added(self, test: CaseResult) -> bool:
        """Return whether the base's files surely lack the test."""
        edit = self._edit_of(test)
        if edit is None:
            return False
        is_newly_defined = test.name in edit.new.tests and test.name not in edit.old.tests
        return is_newly_defined or not edit.file.difference.before.exists

    def is_removed(self, test: CaseResult) -> bool:
        """Return whether the change has taken the test out of its files."""
        if test.name == DOC_TEST:  # it is a part of the code, and goes with the item that it describes
            return any(f"/{file.difference.before.path}".endswith(f"/{test.unit}") for file in self._split.code)
        edit = self._edit_of(test)
        if (edit and not edit.file.difference.after.exists) or test.file in self._loses_doctests:
            return True
        if edit and test.name in edit.old.tests:
            return test.name not in edit.new.tests
        if self._words_before[test.name]:
            return self._words_after[test.name] < self._words_before[test.name]
        texts = [edit.file] if edit else self._split.tests
        return sum(file.after.count(test.name) - file.before.count(test.name) for file in texts) < 0

    def documents_old_code(self, test: CaseResult) -> bool:
        """Return whether the item that a Rust doc test describes is on the base too."""
        item = test.id.removeprefix(test.unit).removesuffix("(doc)")
        return self._new_in_code.isdisjoint(re.findall(r"\w+", item))

    def file_of(self, test: CaseResult) -> str | None:
        edit = self._edit_of(test)
        return test.file or (edit.file.difference.after.path if edit else None)

    def lacks_new_code(self, message: str) -> bool:
        """Return whether a failure only says that something is missing which the change's code brings."""
        names = (name for found in _MISSING_NAME.finditer(message) for name in found.groups())
        return any(name in self._new_in_code for name in names)

    def _edit_of(self, test: CaseResult) -> _FileEdit | None:
        return self._by_path.get(test.file) if test.file else self._by_name.get(test.name)


def _words(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in re.findall(r"\w+", text))
