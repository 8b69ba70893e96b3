"""The check that a project's files suggest."""

import os

import pytest

from parley_daemon.features.projects.proposals import propose_checks
from support.world import write

PYTEST = {"pyproject.toml": '[dependency-groups]\ndev = ["pytest"]\n'}
UNITTEST = {"tests/test_a.py": "import unittest\n"}
NODE = {"package.json": {"scripts": {"test": "vitest"}}}


@pytest.fixture
def root(tmp_path):
    (tmp_path / ".git").mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        (PYTEST | {"uv.lock": ""}, ["uv run pytest -q"]),
        (UNITTEST | {"uv.lock": ""}, ["uv run python -m unittest discover -s tests"]),
        ({"pyproject.toml": "[tool.poetry.group.dev.dependencies]\npytest = '*'"}, ["poetry run pytest -q"]),
        (PYTEST | {".venv/pyvenv.cfg": "", "tox.ini": "[tox]"}, [".venv/bin/python -m pytest -q", "tox"]),
        ({"tox.ini": "[testenv]\ncommands = pytest"}, ["tox", "python3 -m pytest -q"]),
        ({"tox.ini": "[flake8]"}, []),
        ({"test_a.py": "def test_a(): pass"}, ["python3 -m pytest -q"]),
        ({"manage.py": "import django"}, ["python3 manage.py test"]),
        (NODE, ["npm test"]),
        (NODE | {"pnpm-lock.yaml": ""}, ["pnpm test"]),
        (NODE | {"yarn.lock": ""}, ["yarn test"]),
        (NODE | {"bun.lock": ""}, ["bun run test"]),
        ({"package.json": {"packageManager": "yarn@4.1.0", "scripts": {"test": "jest"}}}, ["yarn test"]),
        ({"package.json": {"packageManager": "touch x;@1", "scripts": {"test": "jest"}}}, ["npm test"]),
        ({"package.json": {"scripts": {"test": 'echo "Error: no test specified" && exit 1'}}}, []),
        ({"package.json": "[1"}, []),
        ({"package.json": "[]"}, []),
        ({"go.mod": "", "Makefile": "all:\n\ntest: all\n"}, ["go test ./...", "make test"]),
        ({"Cargo.toml": ""}, ["cargo test"]),
        ({"Makefile": ".PHONY: test\ntest := 1\nlint check:\n"}, ["make check"]),
        ({"README.md": "Run pytest."}, []),
    ],
)
def test_the_files_suggest_a_check(root, files, checks):
    for name, content in files.items():
        write(root / name, content)
    assert propose_checks(root) == checks


def test_a_part_of_a_project_is_none_of_its_own(root):
    write(root / "CMakeLists.txt", "PROJECT (shop C)\n")
    write(root / "tests/CMakeLists.txt", "add_test(NAME a COMMAND a)\n")
    write(root / "tests/test_a.py", "")
    assert propose_checks(root / "tests") == []
    assert any("ctest" in check for check in propose_checks(root))


def test_a_package_of_a_workspace_takes_the_lock_file_above(root):
    write(root / "pnpm-lock.yaml", "")
    write(root / "web/package.json", NODE["package.json"])
    assert propose_checks(root / "web") == ["pnpm test"]


def test_a_pipe_or_a_folder_with_a_manifests_name_is_passed_over(root):
    os.mkfifo(root / "package.json")
    (root / "go.mod").mkdir()
    assert propose_checks(root) == []


def test_an_environment_that_was_made_without_the_projects_manager_is_used(root):
    for name, content in (PYTEST | {"uv.lock": "", ".venv/pyvenv.cfg": ""}).items():
        write(root / name, content)
    assert propose_checks(root, str(root / "bin")) == [".venv/bin/python -m pytest -q"]
    write(root / "bin/uv", "").chmod(0o755)
    assert propose_checks(root, str(root / "bin")) == ["uv run pytest -q"]
