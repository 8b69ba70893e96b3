"""Proposes a check from the files in a project's folder.

The files are only read. They choose among the commands that are written here, and none of their text becomes part of
one, so a repository cannot put a command of its own into config.toml.
"""

import contextlib
import itertools
import re
import shutil
from pathlib import Path

from parley_common.documents import read_any_text, read_json
from parley_daemon.system.repository import folders_to_root
from parley_protocol.errors import ParleyError
from parley_protocol.limits import MIB

_PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", "requirements*.txt", "manage.py")
_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_PYTHON_MANAGERS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}
_NODE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_TEST_FILES_READ = 20

_CMAKE = "cmake -S . -B build && cmake --build build && ctest --test-dir build --output-on-failure --no-tests=error"
# A file, what it must hold, and the check. A task runner comes last, since its target may do more than test.
_BY_FILE = (
    ("go.mod", "", "go test ./..."),
    ("Cargo.toml", "", "cargo test"),
    ("CMakeLists.txt", r"(?i)^\s*project\s*\(", _CMAKE),
    ("meson.build", r"^\s*project\s*\(", "meson setup build && meson test -C build"),
    ("gradlew", "", "./gradlew test"),
    ("settings.gradle*", "", "gradle test"),
    ("mvnw", "", "./mvnw -B test"),
    ("pom.xml", "", "mvn -B test"),
    ("mix.exs", "", "mix test"),
    ("Package.swift", "", "swift test"),
    ("*.sln", "", "dotnet test"),
    ("Gemfile", r"\brspec", "bundle exec rspec"),
    ("Rakefile", r"TestTask|\btask\W+test\b", "bundle exec rake test"),
    ("phpunit.xml*", "", "vendor/bin/phpunit"),
    *(
        (name, rf"^(?:[\w-]+ +)*{target}(?: +[\w-]+)* *:(?!:?=)", f"make {target}")
        for target in ("test", "check", "tests")
        for name in ("GNUmakefile", "[Mm]akefile")
    ),
    ("[Jj]ustfile", r"^@?test\b[^:\n]*:(?!=)", "just test"),
)


def propose_checks(folder: Path, search_path: str | None = None) -> list[str]:
    """Return the commands that may run the tests of the project in `folder`, the likeliest first.

    `search_path` is the user's PATH.
    """
    by_file = [check for name, pattern, check in _BY_FILE if _holds(folder, name, pattern)]
    return list(dict.fromkeys((*_python_checks(folder, search_path), *_node_checks(folder), *by_file)))


def _python_checks(folder: Path, search_path: str | None) -> list[str]:
    is_root = (folder / ".git").exists()
    if not is_root and not any(_holds(folder, name) for name in (*_PYTHON_FILES, *_PYTEST_FILES)):
        return []  # a folder of tests is no project of its own
    has_tox = _holds(folder, "tox.toml") or _holds(folder, "tox.ini", r"^\[(tox|testenv)\]")
    tox = ["tox"] if has_tox or _holds(folder, "pyproject.toml", r"^\[tool\.tox\b") else []
    runner = _python_runner(folder)
    if runner is None:
        return tox
    is_pytest = runner.startswith("-m pytest")
    environment = next((name for name in (".venv", "venv") if (folder / name / "pyvenv.cfg").exists()), None)
    manager = _python_manager(folder)
    is_installed_by_hand = environment and search_path and manager and not shutil.which(manager, path=search_path)
    if manager and not is_installed_by_hand:
        return [f"{manager} run {'pytest -q' if is_pytest else f'python {runner}'}", *tox]
    if environment:
        return [f"{environment}/bin/python {runner}", *tox]
    return [*tox, f"python3 {runner}"]


def _python_manager(folder: Path) -> str | None:
    for manager in _PYTHON_MANAGERS.values():
        if _holds(folder, "pyproject.toml", rf"^\[tool\.{manager}\b") and not _locked_by(folder, _PYTHON_MANAGERS):
            return manager
    return _locked_by(folder, _PYTHON_MANAGERS)


def _python_runner(folder: Path) -> str | None:
    """Return the arguments with which Python runs the project's tests, or None if it seems to have none."""
    names_pytest = any(_holds(folder, name, r"\bpytest\b") for name in _PYTHON_FILES)
    if names_pytest or any(_holds(folder, name) for name in (*_PYTEST_FILES, "conftest.py", "test*/conftest.py")):
        return "-m pytest -q"
    if _holds(folder, "manage.py", "django"):
        return "manage.py test"
    for place in ("tests", "test", "."):
        found = (folder / place).glob("test*.py" if place == "." else "**/test*.py")
        if texts := [_text(path) for path in itertools.islice(found, _TEST_FILES_READ)]:
            is_unittest = all("unittest" in text and "pytest" not in text for text in texts)
            return f"-m unittest discover -s {place}" if is_unittest else "-m pytest -q"
    return None


def _node_checks(folder: Path) -> list[str]:
    try:
        package = read_json(_text(folder / "package.json").encode(), "")
        script = package["scripts"]["test"]
    except (ParleyError, LookupError, TypeError):
        return []
    if not script or "no test specified" in str(script):  # what `npm init` writes
        return []
    named = str(package.get("packageManager")).partition("@")[0]
    manager = named if named in ("npm", *_NODE_MANAGERS.values()) else _locked_by(folder, _NODE_MANAGERS) or "npm"
    return ["bun run test" if manager == "bun" else f"{manager} test"]  # `bun test` is a runner of its own


def _locked_by(folder: Path, managers: dict[str, str]) -> str | None:
    """Return the package manager whose lock file is nearest. In a workspace, that lies above the package."""
    found = (managers[name] for each in folders_to_root(folder) for name in managers if (each / name).exists())
    return next(found, None)


def _holds(folder: Path, name: str, pattern: str = "") -> bool:
    """Return whether `folder` has a file that `name` matches, with `pattern` on one of its lines."""
    files = (path for path in folder.glob(name) if path.is_file())
    return any(re.search(pattern, line[:1000]) for path in files for line in _text(path).split("\n"))


def _text(path: Path) -> str:
    """Return the start of a file, or nothing if it is not readable text."""
    with contextlib.suppress(OSError):
        if path.is_file():  # opening a pipe would wait for ever
            with path.open("rb") as file:
                return read_any_text(file.read(MIB)) or ""
    return ""
