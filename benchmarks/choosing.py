""".venv/bin/python benchmarks/choosing.py: four candidates, weighed and cross-examined, beside the runs they need."""

import subprocess

from harness import Figure, fresh_world, go_offline, medians, report

import toolchain
from support.real_clis import use_sandbox
from support.repository import commit
from support.shell_agents import install_shell_agents
from support.verifying import PYTEST

AGENTS = ("one", "two", "three", "four")
FILES = {
    "calc.py": "def size(n):\n    return n\n",
    "test_calc.py": "from calc import size\ndef test_two():\n    assert size(2) == 2\n",
    "test_rest.py": "import pytest\n@pytest.mark.parametrize('n', range(200))\n"
    "def test_sum(n):\n    assert sum(each * each for each in range(1_000_000)) > n\n",
}


def fix_with_a_test(agent, number):
    """Return a line of the task, with which that agent mends the bug in its own way, and adds its own test."""
    fix = f"/usr/bin/sed -i 's/return n/return abs(n)  # {agent}/' calc.py"
    test = f"printf 'def test_{agent}():\\n    assert size(-{number}) == {number}\\n' >> test_calc.py"
    return f"{agent}: {fix}; {test}\n"


def four_candidates():
    with fresh_world() as world:
        use_sandbox(world, "bubblewrap")
        install_shell_agents(world, *AGENTS)
        commit(world.project, FILES)
        task = "".join(fix_with_a_test(agent, number) for number, agent in enumerate(AGENTS, 1))
        client = world.client()

        def delegate():
            result = client.delegate(task, agents=list(AGENTS), cwd=world.project, check=PYTEST)
            assert [len(each.cross.passed) for each in result.candidates] == [3] * len(AGENTS), result

        def bare_run():
            subprocess.run(PYTEST.split(), cwd=world.project, env=world.env, capture_output=True, check=True)

        ours, bare = medians(3, delegate, bare_run)
    runs = 1 + len(AGENTS)
    beside = f"{runs} bare runs of {bare:.1f} s: the base, and each patch"
    return Figure("Four candidates with cross-examination", f"{ours:.1f} s", beside, ours / runs / bare, "at most", 1.5)


if __name__ == "__main__":
    toolchain.install_sandboxes()
    go_offline()
    report([four_candidates()])
