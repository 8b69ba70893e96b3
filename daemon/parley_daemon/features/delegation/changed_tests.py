"""Tells which of a patch's changes could make a check pass without the code being right."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from parley_daemon.system.workspace.patch import Difference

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
_TEST_SCRIPT = re.compile(r"(run[-_]?)?(tests?|checks?)(\.\w+)?", re.I)
_INTERPRETER = re.compile(r"(python|pypy|node|ruby|perl|php|(ba|z|da)?sh|source|tsx|bun|deno|\.)[\d.]*")


def changed_tests(changes: Iterable[Difference], command: str, folder: PurePosixPath) -> list[Difference]:
    """`folder` is where the check runs, from the repository's root. A new test is not among them."""
    programs = _programs(command, folder)

    def is_harness(path: PurePosixPath) -> bool:
        is_package_of_tests = path.name == "__init__.py" and _is_test(path)
        is_script = _TEST_SCRIPT.fullmatch(path.name) is not None
        return is_package_of_tests or is_script or any(fnmatchcase(path.name, each) for each in _HARNESS)

    def counts(change: Difference) -> bool:
        old = PurePosixPath(change.before.path)
        new = PurePosixPath(change.after.path)
        if change.before.exists and (_is_test(old) or is_harness(old) or old in programs):
            return True
        if _is_test(new) and not is_harness(new):
            return False
        is_added = change.change in ("added", "renamed")
        return is_harness(new) or new in programs or (is_added and _shadows_a_runner(new, command, folder))

    return list(filter(counts, changes))


def _is_test(path: PurePosixPath) -> bool:
    is_in_test_folder = any(map(_TEST_FOLDER.fullmatch, path.parts[:-1]))
    return is_in_test_folder or any(fnmatchcase(path.name, pattern) for pattern in _TESTS)


def _programs(command: str, folder: PurePosixPath) -> set[PurePosixPath]:
    """The files that the command runs, as opposed to those that it hands to a program."""
    programs = set()
    for simple_command in re.split(r"[;&|()\n]+", command):
        words = [word.strip("'\"") for word in simple_command.split() if not word.startswith("-") and "=" not in word]
        interpreters = [place for place, word in enumerate(words) if _INTERPRETER.fullmatch(word.rpartition("/")[2])]
        programs |= {folder / word for place in (-1, *interpreters) for word in words[place + 1 : place + 2]}
    return programs


def _shadows_a_runner(path: PurePosixPath, command: str, folder: PurePosixPath) -> bool:
    """`python -m pytest` would take a new pytest.py for pytest itself."""
    runners = {"pytest", "_pytest", "pluggy", "unittest", *re.findall(r"-m +(\w+)", command)}
    return path.is_relative_to(folder) and path.relative_to(folder).parts[0].removesuffix(".py") in runners
