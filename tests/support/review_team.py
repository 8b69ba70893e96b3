"""A small Python project with a faulty change, and agents that review, prove and join by a script."""

import json
import shlex
import sys

from support.real_clis import use_sandbox
from support.repository import commit
from support.world import write

CHECK = f"{sys.executable} -m unittest"
BASE = """\
def total(prices):
    return sum(prices)


def share(amount, people):
    return amount / max(people, 1)


def label(amount):
    return "$" + amount
"""
CHANGED = BASE.replace("sum(prices)", "sum(prices[1:])").replace("max(people, 1)", "people")


def case(assertion, name="test_it"):
    """Return the text of a test file with one assertion."""
    header = "import unittest\n\nimport shop\n\n\nclass Case(unittest.TestCase):\n"
    return f"{header}    def {name}(self):\n        assert {assertion}\n"


def finding(title, quote, **more):
    return {"file": "shop.py", "line": 1, "severity": "high", "title": title, "detail": "", "quote": quote, **more}


def replacing(old, new, file="shop.py"):
    """Return a command that replaces a text in a file."""
    code = f"import pathlib; p = pathlib.Path({file!r}); p.write_text(p.read_text().replace({old!r}, {new!r}))"
    return f"{sys.executable} -IS -c {shlex.quote(code)}"


def writing(file, text):
    return f"printf %s {shlex.quote(text)} > {file}"


def answering(reply):
    return f"printf %s {shlex.quote(json.dumps(reply))}"


def proof(name, assertion, fix, **claim):
    """Return the commands of a prover that writes test_NAME.py, runs the command `fix`, and calls the finding real."""
    claim = {
        "verdict": "real",
        "reason": "why",
        "command": f"{CHECK} test_{name}",
        "tests": [f"test_{name}.py"],
        **claim,
    }
    return "\n".join((writing(f"test_{name}.py", case(assertion, f"test_{name}")), fix, answering(claim)))


FIRST_PRICE = finding("First price skipped", "return sum(prices[1:])")
NOBODY = finding("Division by zero people", "return amount / people")
PROOFS = {
    "First price skipped": proof("total", "shop.total([1, 2]) == 3", replacing("prices[1:]", "prices")),
    "Division by zero people": proof("share", "shop.share(4, 0) == 4", replacing("/ people", "/ (people or 1)")),
}


def set_up_shop(world, changed=CHANGED):
    """Commit the project, whose one test passes before and after, and leave the change uncommitted."""
    use_sandbox(world, "bubblewrap")
    commit(world.project, {"shop.py": BASE, "test_shop.py": case("shop.share(4, 2) == 2"), ".gitignore": "__pycache__"})
    write(world.project / "shop.py", changed)


def install_team(world, reviews, proofs=PROOFS, joins=None, **other_reviews):
    """Install the reviewer `ann` and the prover `bob`, and return the options of a review by them.

    `reviews` has findings, by a text in the diff. `proofs` and `joins` have commands, by a finding's title. Each agent
    saves its prompts in ~/notes.
    """
    by_reviewer = {"ann": reviews, **other_reviews}
    for name, findings in by_reviewer.items():
        replies = {text: answering({"findings": found}) for text, found in findings.items()}
        _install(world, name, replies | {"": replies.get("", answering({"findings": []}))})
    joining = {f"mends one defect: {title}": commands for title, commands in (joins or {}).items()}
    _install(world, "bob", joining | {f"] {title}": commands for title, commands in proofs.items()})
    tables = ["commands", *(f"agents.{name}" for name in (*by_reviewer, "bob"))]
    world.configure("".join(f'[{table}]\nwritable = ["~/notes"]\n' for table in tables))
    (world.user_home / "notes").mkdir(exist_ok=True)
    return {"agents": list(by_reviewer), "prover": "bob", "check": CHECK, "cwd": world.project}


def prompts_of(world, agent):
    """Return the prompts that an agent has received, the oldest first."""
    paths = (world.user_home / "notes").glob(f"{agent}.*")
    return [path.read_text() for path in sorted(paths, key=lambda each: each.stat().st_mtime_ns)]


def _install(world, name, commands):
    cases = "".join(f"*{shlex.quote(text)}*)\n{script}\n;;\n" for text, script in commands.items())
    saving = f'printf %s "$prompt" > "$(/usr/bin/mktemp ~/notes/{name}.XXXXXX)"'
    write(world.bin / name, f'#!/bin/sh\nprompt=$(cat)\n{saving}\ncase "$prompt" in\n{cases}esac\n').chmod(0o755)
