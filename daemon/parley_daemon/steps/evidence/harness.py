"""Tells which files belong to a project's tests: the tests themselves, their data, and what runs them."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from parley_daemon.workspaces.patches.patch import Difference

_TEST_FOLDER = re.compile(
    r"_*(tests?|testing|specs?|e2e|test[_-]?data|fixtures|snapshots|goldens?|expected|mocks|t)_*|.*[._-]tests?", re.I
)
_TESTS = (
    *("test_*", "test-*", "*_test.*", "*_tests.*", "*-test.*", "*.test.*", "*.spec.*", "*_spec.*"),
    *("*Test.*", "*Tests.*", "*Spec.*", "*.snap", "*.golden", "*.t", "*.bats", "*.feature"),
    *("tests.py", "tests.rs", "test.rs", "test.[cm]js", "test.[jt]s", "*.expected", "*.approved.*", "expected[._-]*"),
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


def belongs_to_tests(change: Difference, called: Collection[str], command: str, folder: PurePosixPath) -> bool:
    """Return whether a changed file is a test, or could make the check pass without the code being right.

    `called` are the files that the command calls, and `folder` is where it runs, from the repository's root.
    """
    paths = (change.before.path, change.after.path)
    if any(is_test(path) or is_harness(path) or path in called for path in paths):
        return True
    return change.change in ("added", "renamed") and _shadows_a_runner(PurePosixPath(paths[1]), command, folder)


def is_harness(name: str) -> bool:
    """Return whether a file has a say in how the tests are run."""
    path = PurePosixPath(name)
    is_package_of_tests = path.name == "__init__.py" and is_test(path)
    return is_package_of_tests or is_test_script(name) or any(fnmatchcase(path.name, each) for each in _HARNESS)


def is_test_script(name: str) -> bool:
    return _TEST_SCRIPT.fullmatch(name.rpartition("/")[2]) is not None


def is_test(name: str | PurePosixPath) -> bool:
    path = PurePosixPath(name)
    is_in_test_folder = any(map(_TEST_FOLDER.fullmatch, path.parts[:-1]))
    return is_in_test_folder or any(fnmatchcase(path.name, pattern) for pattern in _TESTS)


def _shadows_a_runner(path: PurePosixPath, command: str, folder: PurePosixPath) -> bool:
    """Return whether a new file would be imported in place of a test runner, as pytest.py by `python -m pytest`."""
    runners = {"pytest", "_pytest", "pluggy", "unittest", *re.findall(r"-m +(\w+)", command)}
    return folder in path.parents and path.relative_to(folder).parts[0].removesuffix(".py") in runners
