"""Describes one small project for each of ten toolchains, and sets it up as its developer would have it.

Each has the same bug: `add` returns `a - b`, so that its one test fails and prints FAILURE.
"""

import json
import shutil
from dataclasses import dataclass, field

from project_tools import FOLDER, TEST_RUNNERS
from support.repository import commit
from support.toolchains import run_by_hand
from support.world import write

FAILURE = "2 + 3 gave -1"


@dataclass(frozen=True, kw_only=True)
class Project:
    """A project's files, and the commands that install and test it. In any file, INDEX is the package index's URL."""

    files: dict[str, str]
    source: str  # the file that has the bug
    comment_sign: str = "//"
    check: str
    install: str = "true"
    home_files: dict[str, str] = field(default_factory=dict)
    downloads: tuple[str, ...] = ()  # what is copied in from the installer's folder of that name, such as "npm/project"
    leaves: tuple[str, ...]  # patterns of what installing and testing must have made, from the world's root

    @property
    def fix(self):
        """A shell command that mends the bug. The file keeps its size, so only its time tells a build tool."""
        return f"sed -i 's/a - b/a + b/' {self.source}"

    @property
    def comment(self):
        """A shell command that changes the source, and leaves the bug."""
        return f"echo '{self.comment_sign} Looks right.' >> {self.source}"

    def set_up(self, world, index=""):
        """Write, install and commit the project. Return a run of its check, which also builds it and fills caches."""
        for name in self.downloads:
            shutil.copytree(FOLDER / name, world.root / name.partition("/")[2], symlinks=True, dirs_exist_ok=True)
        for folder, files in ((world.project, self.files), (world.user_home, self.home_files)):
            for name, text in files.items():
                write(folder / name, text.replace("INDEX", index))
        installed = run_by_hand(world, self.install)
        assert installed.returncode == 0, installed.stdout
        commit(world.project, {})
        checked = run_by_hand(world, self.check)
        assert [pattern for pattern in self.leaves if not any(world.root.glob(pattern))] == [], checked.stdout
        return checked


_PYTHON_FILES = {
    ".gitignore": ".venv/\n.tox/\n__pycache__/\n.pytest_cache/\n",
    "src/calc/__init__.py": "def add(a, b):\n    return a - b\n",
    "tests/test_calc.py": """from calc import add


def test_add():
    assert add(2, 3) == 5, f"2 + 3 gave {add(2, 3)}"
""",
}
_PYPROJECT = """[project]
name = "calc"
version = "1.0.0"
requires-python = ">=3.11"

[dependency-groups]
dev = ["pytest"]
"""
_HATCHLING = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
_POETRY = """[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"

[tool.poetry]
packages = [{ include = "calc", from = "src" }]

[[tool.poetry.source]]
name = "company"
url = "INDEX"
"""


def _python_project(files, **rest):
    return Project(files=_PYTHON_FILES | files, source="src/calc/__init__.py", comment_sign="#", **rest)


def _node_project(manager, script, test, **rest):
    manifest = {"name": "calc", "version": "1.0.0", "private": True, "devDependencies": TEST_RUNNERS[manager]}
    files = {
        ".gitignore": "node_modules/\n",
        "package.json": json.dumps(manifest | {"scripts": {"test": script}}),
        "src/calc.js": "exports.add = (a, b) => a - b;\n",
        "test/calc.test.js": f"""{test}("adds", () => {{
  const sum = require("../src/calc.js").add(2, 3);
  if (sum !== 5) throw new Error(`2 + 3 gave ${{sum}}`);
}});
""",
    }
    npmrc = {".npmrc": "fund=false\n//registry.example.com/:_authToken=made-up\n"}
    return Project(files=files, source="src/calc.js", check=f"{manager} test", home_files=npmrc, **rest)


_C_FILES = {
    "src/calc.c": "int add(int a, int b) { return a - b; }\n",
    "test_calc.c": """#include <stdio.h>

int add(int a, int b);

int main(void) {
    printf("2 + 3 gave %d\\n", add(2, 3));
    return add(2, 3) != 5;
}
""",
}
_CMAKE_LISTS = """cmake_minimum_required(VERSION 3.20)
project(calc C)
file(GLOB sources src/*.c)
add_executable(test_calc test_calc.c ${sources})
enable_testing()
add_test(NAME adds COMMAND test_calc)
"""
_MAKEFILE = """CC = ccache gcc

test: test_calc
\t./test_calc

test_calc: test_calc.o $(patsubst %.c,%.o,$(wildcard src/*.c))
"""
_GO_TEST = """package calc

import "testing"

func TestAdd(t *testing.T) {
\tif sum := Add(2, 3); sum != 5 {
\t\tt.Fatalf("2 + 3 gave %d", sum)
\t}
}
"""
_RUST_TEST = """#[test]
fn adds() {
    let sum = calc::add(2, 3);
    assert!(sum == 5, "2 + 3 gave {sum}");
}
"""

PROJECTS = {
    "uv": _python_project(
        {"pyproject.toml": _PYPROJECT + _HATCHLING},
        home_files={".config/uv/uv.toml": '[[index]]\nurl = "INDEX"\ndefault = true\n'},
        install="uv sync",
        check="uv run pytest -q",
        leaves=("project/.venv/lib/*/site-packages/calc-*/uv_cache.json", "home/.cache/uv"),
    ),
    "Poetry": _python_project(
        {"pyproject.toml": _PYPROJECT + _POETRY},
        install="poetry install",
        check="poetry run pytest -q",
        leaves=("home/.cache/pypoetry/virtualenvs/calc-*",),
    ),
    "tox": _python_project(
        {
            "pyproject.toml": _PYPROJECT + _HATCHLING,
            "tox.ini": "[testenv]\npackage = wheel\ndeps = pytest\ncommands = pytest -q\n",
        },
        home_files={".config/pip/pip.conf": "[global]\nindex-url = INDEX\n"},
        check="tox",
        leaves=("project/.tox/py/bin/pytest",),
    ),
    "pnpm with vitest": _node_project(
        "pnpm",
        "vitest run --globals",
        "test",
        downloads=("pnpm/home", "pnpm/project"),
        install="rm -r node_modules && pnpm install --offline --frozen-lockfile",  # its node_modules cannot be moved
        leaves=("project/node_modules/.pnpm", "home/.local/share/pnpm/store"),
    ),
    "yarn 1 with jest": _node_project(
        "yarn", "jest", "test", downloads=("yarn/project",), leaves=("project/node_modules/.yarn-integrity",)
    ),
    "npm with mocha": _node_project(
        "npm", "mocha", "it", downloads=("npm/project",), leaves=("project/node_modules/mocha",)
    ),
    "Go": Project(
        files={
            "go.mod": "module example.com/calc\n\ngo 1.26\n",
            "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
            "calc_test.go": _GO_TEST,
        },
        source="calc.go",
        check="go test ./...",
        leaves=("home/.cache/go-build",),
    ),
    "Cargo": Project(
        files={
            ".gitignore": "/target\n",
            "Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2024"\n',
            "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n",
            "tests/add.rs": _RUST_TEST,
        },
        source="src/lib.rs",
        install="cargo generate-lockfile",
        check="cargo test",
        leaves=("project/target/debug",),
    ),
    "CMake with ctest": Project(
        files=_C_FILES | {".gitignore": "build/\n", "CMakeLists.txt": _CMAKE_LISTS},
        source="src/calc.c",
        install="cmake -B build",
        check="cmake --build build && ctest --test-dir build --output-on-failure",
        leaves=("project/build/test_calc",),
    ),
    "make with ccache": Project(
        files=_C_FILES | {".gitignore": "*.o\n/test_calc\n", "Makefile": _MAKEFILE},
        source="src/calc.c",
        home_files={".ccache/ccache.conf": "max_size = 1G\n"},
        check="make test",
        leaves=("project/src/calc.o", "home/.ccache/*/stats"),
    ),
}
