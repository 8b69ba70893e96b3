"""A finding is reproduced only if Parley has seen its test fail, and then pass with the fix."""

import json
import re

import pytest

from support.real_clis import use_sandbox
from support.repository import state_of
from support.reviewers import INJECTION, review, reviewers
from support.world import write

pytestmark = pytest.mark.sandbox

TEST = "echo 'echo the-output; ! grep -q system app.py' > test_app.sh"
FIX = "echo fixed > app.py"


def prover(world, script, findings=(INJECTION,), **claim):
    """ann reviews. bob finds nothing, and as a prover runs `script`."""
    use_sandbox(world, "bubblewrap")
    agents = reviewers(world, ann=list(findings), bob=[])
    claim = {"verdict": "real", "reason": "why", "command": "sh test_app.sh", "tests": ["test_app.sh"], **claim}
    proving = f"{script}\necho '{json.dumps(claim)}'"
    write(world.bin / "bob", f"#!/bin/sh\nif grep -q refute; then\n{proving}\nelse cat {world.root}/bob; fi")
    return agents


def test_a_reproduced_finding_comes_first_everywhere_and_its_test_and_fix_can_be_applied(world, git):
    graver = {**INJECTION, "severity": "critical", "title": "Made up", "quote": "eval(x)"}
    agents = prover(world, f"{TEST}; {FIX}", [graver, INJECTION])
    before = state_of(world.project)
    first, second = review(world, agents, "--prove", "--max-proofs", "1", "--reproduced-only", code=1)["findings"]
    assert first["proof"]["status"] == "reproduced"
    assert first["proof"]["agent"] == "bob"
    assert first["proof"]["output"] == "the-output\n"
    assert second["proof"]["status"] == "not_tried"
    assert state_of(world.project) == before
    assert world.job_files() == []

    assert re.search(r"\$ sh test_app.sh\n.*the-output", world.parley("review", agents, "--prove").stdout)
    assert "Reproduced: Shell" in world.parley("review", agents, "--prove", "--sarif").stdout
    (finding,) = world.bridge().tool("review_changes", agents=["ann", "bob"], prove=True)["findings"]
    assert finding["proof"]["command"] == "sh test_app.sh"
    assert '"verdict"' in world.parley("jobs", "show", first["proof"]["job_id"]).stdout
    assert world.client().apply(first["proof"]["job_id"]).files == ["app.py", "test_app.sh"]


@pytest.mark.parametrize(
    ("script", "claim", "status", "reason"),
    [
        ("true", {}, "unproven", "wrote no test"),
        (f"echo true > test_app.sh; {FIX}", {}, "unproven", "passes without the fix"),
        (f"echo false > test_app.sh; {FIX}", {}, "unproven", "does not pass with the fix"),
        ("echo 'test -e mark' > test_app.sh; touch mark", {}, "unproven", "no fix of the code"),
        ("true", {"verdict": "wrong", "reason": "it is escaped"}, "disputed", "it is escaped"),
        ("true", {"verdict": "intended", "reason": "see the docs"}, "disputed", "see the docs"),
        ("true", {"verdict": "untestable", "reason": "it needs a GPU"}, "unproven", "it needs a GPU"),
        ("true", {"verdict": "maybe"}, "unproven", "gave no verdict"),
        (f"{TEST}; {FIX}", {"command": "no-such-runner test_app.sh"}, "unproven", "no-such-runner"),
    ],
)
def test_anything_less_is_shown_and_only_a_refutation_opens_the_gate(world, git, script, claim, status, reason):
    is_refuted = status == "disputed" or reason == "passes without the fix"
    agents = prover(world, script, **claim)
    (finding,) = review(world, agents, "--prove", "--reproduced-only", code=0 if is_refuted else 1)["findings"]
    assert finding["proof"]["status"] == status
    assert reason in finding["proof"]["reason"]


def test_a_prover_that_fails_does_not_open_the_gate(world, git):
    result = review(world, prover(world, "exit 1"), "--prove", "--reproduced-only", code=1)
    assert "never put to the test" in result["gate_failures"][0]


def test_a_proof_runs_on_the_version_under_review(world, git):
    git("commit", "-am", "the fault")
    write(world.project / "app.py", "fixed since")
    (finding,) = review(world, prover(world, f"{TEST}; {FIX}"), "--commit", "HEAD", "--prove")["findings"]
    assert finding["proof"]["status"] == "reproduced"
