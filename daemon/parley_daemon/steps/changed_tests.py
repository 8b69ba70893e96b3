"""Tells which of a patch's changes could make a check pass without the code being right."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from parley_daemon.workspaces.patches.patch import Difference, Entry

_TEST_FOLDER = re.compile(r"_*(tests?|testing|specs?|e2e|test_?data|fixtures|snapshots|mocks|t)_*|.*[._-]tests?", re.I)
_TESTS = (
    *("test_*", "test-*", "*_test.*", "*_tests.*", "*-test.*", "*.test.*", "*.spec.*", "*_spec.*"),
    *("*Test.*", "*Tests.*", "*Spec.*", "*.snap", "*.golden", "*.t", "*.bats", "*.feature"),
)
# Adding one of these, too, changes how the tests that were there are run.
_HARNESS = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py", "setup.cfg"),
    *("pyproject.toml", ".coveragerc", "sitecustomize.py", "usercustomize.py", "*.pth", "entry_points.txt"),
    *("package.json", ".npmrc", "jest.*", "vitest.*", "vite.config.*", ".mocharc*", "playwright.config.*", "karma.*"),
    *("setupTests.*", "tsconfig*.json", "mypy.ini", "ruff.toml", ".ruff.toml", "eslint.config.*", ".eslintrc*"),
    *("[Mm]akefile", "GNUmakefile", "*.mk", "[Jj]ustfile", "Taskfile.*", "Rakefile", "CMakeLists.txt", ".rspec"),
    *("Cargo.toml", "pom.xml", "*.gradle", "*.gradle.kts", "gradlew", "mvnw", "phpunit.xml*"),
)
_EXECUTABLE = "100755"
_TEST_SCRIPT = re.compile(r"(run[-_]?)?(tests?|checks?)(\.\w+)?", re.I)
_INTERPRETER = re.compile(r"(python|pypy|node|ruby|perl|php|(ba|z|da)?sh|source|tsx|bun|deno|run|\.)[\d.]*")


def changed_tests(changes: Iterable[Difference], command: str, folder: PurePosixPath) -> list[Difference]:
    """Return the changes to existing tests, and to what runs them. A new test is not among them.

    `folder` is where the check runs, from the repository's root.
    """
    programs, arguments = _files_named(command)

    def is_run(file: Entry) -> bool:
        """Return whether the command runs the file, itself or through a wrapper such as `timeout`."""
        names = programs | arguments if file.mode == _EXECUTABLE else programs
        return any(f"/{file.path}".endswith(f"/{name}") or name.endswith(f"/{file.path}") for name in names)

    def is_harness(path: PurePosixPath) -> bool:
        is_package_of_tests = path.name == "__init__.py" and is_test(path)
        is_script = _TEST_SCRIPT.fullmatch(path.name) is not None
        return is_package_of_tests or is_script or any(fnmatchcase(path.name, each) for each in _HARNESS)

    def counts(change: Difference) -> bool:
        old = PurePosixPath(change.before.path)
        new = PurePosixPath(change.after.path)
        if change.before.exists and (is_test(old) or is_harness(old) or is_run(change.before)):
            return True
        if is_test(new) and not is_harness(new):
            return False
        is_added = change.change in ("added", "renamed")
        return is_harness(new) or is_run(change.after) or (is_added and _shadows_a_runner(new, command, folder))

    return list(filter(counts, changes))


def is_test(name: str | PurePosixPath) -> bool:
    path = PurePosixPath(name)
    is_in_test_folder = any(map(_TEST_FOLDER.fullmatch, path.parts[:-1]))
    return is_in_test_folder or any(fnmatchcase(path.name, pattern) for pattern in _TESTS)


def _files_named(command: str) -> tuple[set[str], set[str]]:
    """Return the programs that the command runs, and all its words. It may `cd`, so only a path's end is telling."""
    programs = set()
    arguments = set()
    for simple_command in re.split(r"[;&|()\n]+", command):
        words = [word.strip("'\"") for word in simple_command.split() if not word.startswith("-") and "=" not in word]
        paths = [re.sub(r"^(\.\./)+", "", posixpath.normpath(word)) for word in words]
        interpreters = [place for place, word in enumerate(words) if _INTERPRETER.fullmatch(word.rpartition("/")[2])]
        programs |= {path for place in (-1, *interpreters) for path in paths[place + 1 : place + 2]}
        arguments |= set(paths)
    return programs, arguments


def _shadows_a_runner(path: PurePosixPath, command: str, folder: PurePosixPath) -> bool:
    """Return whether a new file would be imported in place of a test runner, as pytest.py by `python -m pytest`."""
    runners = {"pytest", "_pytest", "pluggy", "unittest", *re.findall(r"-m +(\w+)", command)}
    return path.is_relative_to(folder) and path.relative_to(folder).parts[0].removesuffix(".py") in runners
