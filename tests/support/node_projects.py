"""Sets up a project for each of the JavaScript test runners, as installed by `scripts/test.py --toolchains`."""

import json
from typing import NamedTuple

from project_tools import FOLDER


class NodeRunner(NamedTuple):
    """How a project uses one runner."""

    command: str
    manager: str
    """The package manager whose project in the toolchains has the runner."""
    head: str = ""
    """What a file of tests starts with."""
    before_all: str = "before"
    after_all: str = "after"

    @property
    def packages(self):
        return FOLDER / self.manager / "project/node_modules"

    def tests(self, *lines):
        """Return a file of tests. It has `assert`, and the project's `add`."""
        imports = 'const assert = require("node:assert");\nconst { add } = require("../src/calc.js");\n'
        return self.head + imports + "".join(f"{line}\n" for line in lines)


NODE_RUNNERS = {
    "jest": NodeRunner("jest", "yarn", before_all="beforeAll", after_all="afterAll"),
    "vitest": NodeRunner("vitest run --globals", "pnpm", before_all="beforeAll", after_all="afterAll"),
    "mocha": NodeRunner("mocha", "npm"),
    "node --test": NodeRunner(
        "node --test", "npm", head='const { describe, it, before, after } = require("node:test");\n'
    ),
}


def with_test_script(manifest, script):
    """Return the text of a package.json with that script for `test`."""
    return json.dumps(json.loads(manifest) | {"scripts": {"test": script}})
