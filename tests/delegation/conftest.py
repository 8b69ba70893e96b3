import pytest

from support.real_clis import use_sandbox
from support.repository import commit
from support.world import write

# Cheaper to start than the fake CLI. It runs each line of its prompt that starts with "$ ", or with its own name.
SHELL_AGENT = """#!/bin/sh
cat > "$TMPDIR/prompt"
grep -E "^([$]|${0##*/}:) " "$TMPDIR/prompt" | while read -r _ line; do printf '%s\\n' "$line"; done > "$TMPDIR/script"
. "$TMPDIR/script"
echo "Fixed it."
"""


@pytest.fixture(autouse=True)
def agents(world):
    """Three agents, `one`, `two` and `three`, of which the first is the default. The sandbox is bubblewrap."""
    use_sandbox(world, "bubblewrap")
    for name in ("one", "two", "three"):
        write(world.bin / name, SHELL_AGENT).chmod(0o755)
    world.always_configured = 'default_agent = "one"\n'
    world.custom_agents |= {"one": "", "two": "", "three": ""}
    world.configure()


@pytest.fixture
def project(world):
    """Its check, `sh test.sh`, passes once `value` holds "right"."""
    commit(world.project, {"value": "wrong\n", "test.sh": "grep right value\n", ".gitignore": ".env\nnode_modules\n"})
    return world.project


@pytest.fixture
def delegate(world):
    return lambda task, **options: world.client().delegate(task, **{"cwd": world.project, **options})
