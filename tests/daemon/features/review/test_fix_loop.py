"""The fix loop ends, keeps what it has, and lets no later fix harm an earlier proof."""

import json
import signal
import subprocess

import pytest

from support.repository import git, state_of
from support.review_team import (
    BASE,
    CHANGED,
    CHECK,
    FIRST_PRICE,
    NOBODY,
    PROOFS,
    case,
    finding,
    install_team,
    prompts_of,
    proof,
    replacing,
    set_up_shop,
    writing,
)
from support.shell_agents import install_shell_agents
from support.waiting import until
from support.world import write

pytestmark = pytest.mark.sandbox

THE_CHANGE = "+    return sum(prices[1:])"
THE_FIRST_FIX = "+    return amount / (people or 1)"
REGRESSION = finding("Negative people", "return amount / (people or 1)")


def outcome(fix):
    return fix.stopped, fix.rounds, [each.title for each in fix.fixed], [each.title for each in fix.open]


def passing_tests(world):
    """Run the project's tests by hand, and return how many there are. All must pass."""
    done = subprocess.run(CHECK.split(), cwd=world.project, capture_output=True, text=True, check=True)
    return int(done.stderr.split("Ran ")[1].split()[0])


def test_the_tests_and_fixes_come_as_one_patch_and_a_later_round_reviews_only_those(world):
    set_up_shop(world)
    opinion = finding("A vague name", "def label(amount):", severity="low")
    team = install_team(world, {THE_CHANGE: [FIRST_PRICE, NOBODY, opinion]})
    before = state_of(world.project)
    lines = []
    result = world.client().review(**team, fix=True, on_progress=lambda progress: lines.extend(progress.lines))
    assert outcome(result.fix) == ("clean", 2, [FIRST_PRICE["title"], NOBODY["title"]], ["A vague name"])
    assert result.fix.evidence.verdict == "proved"
    assert {"round 1 of 3: proving", "round 2 of 3: reviewing the fixes"} <= set(lines)
    assert THE_FIRST_FIX in prompts_of(world, "ann")[1]
    assert THE_CHANGE not in prompts_of(world, "ann")[1]
    assert state_of(world.project) == before
    assert world.job_files() == []
    world.parley("jobs", "branch", "last", "mended")
    assert git(world.project, "rev-list", "--count", "main..mended") == "2\n"
    world.parley("jobs", "apply", "last")
    assert passing_tests(world) == 3
    world.parley("jobs", "undo", "last")
    assert passing_tests(world) == 1


def test_agents_that_never_run_out_of_findings_are_stopped_by_the_rounds(world):
    set_up_shop(world, f"{BASE}\n\nLIMIT = 0\n")
    reviews = {f"+LIMIT = {n}": [finding(f"Limit {n} is low", f"LIMIT = {n}")] for n in range(5)}
    fixes = {n: replacing(f"LIMIT = {n}", f"LIMIT = {n + 1}") for n in range(5)}
    proofs = {f"Limit {n} is low": proof(f"limit{n}", f"shop.LIMIT > {n}", fix) for n, fix in fixes.items()}
    install_team(world, reviews, proofs)
    arguments = ("-a", "ann", "--prover", "bob", "--check", CHECK, "--fix", "--rounds", "2")
    shown = world.parley("review", *arguments).stdout
    assert "mended 2 findings in 2 rounds" in shown
    assert "no more rounds" in " ".join(shown.split())
    assert len(prompts_of(world, "ann")) == len(prompts_of(world, "bob")) == 2


@pytest.mark.parametrize(
    ("harm", "problem"),
    [
        ("true", "The fix breaks test_share"),
        (writing("test_share.py", case("True", "test_share")), "The fix weakens test_share"),
        ("rm test_share.py", "The fix weakens test_share"),
    ],
)
@pytest.mark.parametrize("has_check", [True, False])
def test_a_later_fix_cannot_undo_an_earlier_one_or_weaken_its_proof(world, harm, problem, has_check):
    set_up_shop(world)
    undoing = proof("negative", "shop.share(4, -1) == 4", f"{replacing('(people or 1)', 'abs(people)')}\n{harm}")
    team = install_team(
        world, {THE_CHANGE: [NOBODY], THE_FIRST_FIX: [REGRESSION]}, {**PROOFS, "Negative people": undoing}
    )
    client = world.client()
    fix = client.review(**{**team, "check": CHECK if has_check else None}, fix=True).fix
    assert outcome(fix) == ("stuck", 2, [NOBODY["title"]], ["Negative people"])
    assert (problem if has_check else f"the test that proves {fix.fixed[0].id}") in fix.open[0].proof.fix_problem
    assert client.apply(fix.job_id).files == ["shop.py", "test_share.py"]
    assert "(people or 1)" in (world.project / "shop.py").read_text()


def test_fixes_that_overlap_are_joined_by_an_agent(world):
    set_up_shop(world, BASE.replace("sum(prices)", "sum(prices[1:]) + 1"))
    extra = finding("One too many", "return sum(prices[1:]) + 1", severity="medium")
    proofs = {
        FIRST_PRICE["title"]: proof("first", "shop.total([1]) > shop.total([])", replacing("prices[1:]", "prices")),
        extra["title"]: proof("empty", "shop.total([]) == 0", replacing(" + 1", "")),
    }
    team = install_team(
        world, {THE_CHANGE: [FIRST_PRICE, extra]}, proofs, {extra["title"]: replacing(" + 1", "") + "; echo ok"}
    )
    client = world.client()
    fix = client.review(**team, fix=True).fix
    assert outcome(fix) == ("clean", 2, [FIRST_PRICE["title"], extra["title"]], [])
    client.apply(fix.job_id)
    assert (world.project / "shop.py").read_text() == BASE
    assert passing_tests(world) == 3


@pytest.mark.parametrize("stop", ["cancel", "kill"])
def test_a_loop_that_is_stopped_keeps_its_patch_and_goes_on_without_asking_twice(world, stop):
    set_up_shop(world)
    notes = world.user_home / "notes"
    waiting = f"touch {notes}/waiting; while [ ! -e {notes}/go ]; do sleep 0.02; done"
    mending = proof("negative", "shop.share(4, -1) == 4", f"{waiting}\n{replacing('(people or 1)', 'max(1, people)')}")
    team = install_team(
        world, {THE_CHANGE: [NOBODY], THE_FIRST_FIX: [REGRESSION]}, {**PROOFS, "Negative people": mending}
    )
    job_id = world.client().review(**team, fix=True, detach=True).job_id
    until((notes / "waiting").exists)
    if stop == "cancel":
        world.client().cancel(job_id)
    else:
        world.signal(signal.SIGKILL)
    client = world.client()
    assert outcome(client.panel(job_id).review.fix)[:3] == (None, 2, [NOBODY["title"]])
    assert THE_FIRST_FIX in client.diff(job_id)
    (notes / "go").touch()
    world.parley("jobs", "resume", job_id)
    assert outcome(client.panel(job_id).review.fix) == ("clean", 3, [NOBODY["title"], "Negative people"], [])
    assert (len(prompts_of(world, "ann")), len(prompts_of(world, "bob"))) == (3, 3)
    client.apply(job_id)
    assert passing_tests(world) == 3


def delegate_with_a_review(world, proofs=PROOFS):
    """Set up a project whose agent `one` makes the faulty change, and return the task."""
    set_up_shop(world, BASE)
    install_shell_agents(world, "one")
    install_team(world, {THE_CHANGE: [NOBODY]}, proofs)
    (world.bin / "bob").rename(world.bin / "prover")
    (world.bin / "ann").rename(world.bin / "reviewer")
    choosing = (
        f'case "$prompt" in *refute*) next=prover;; *) next=reviewer;; esac\nprintf %s "$prompt" | {world.bin}/$next'
    )
    write(world.bin / "ann", f"#!/bin/sh\nprompt=$(cat)\n{choosing}\n").chmod(0o755)
    return f"Simplify the sums\n$ printf {json.dumps(CHANGED).replace('$', chr(92) + '$')} > shop.py"


def test_a_delegated_task_comes_back_reviewed_and_mended(world):
    task = delegate_with_a_review(world)
    shown = world.parley("delegate", "-a", "one", "--check", CHECK, "--review", "ann", task).stdout
    assert "mended 1 finding in 2 rounds" in shown
    assert "Simplify the sums" in prompts_of(world, "ann")[0]
    client = world.client()
    result = client.delegation(f"last:{world.project}")
    assert f"parley jobs apply {result.fix.job_id}" in shown
    assert client.apply(result.job_id).files == ["shop.py", "test_share.py"]
    assert (world.project / "shop.py").read_text() == CHANGED.replace("/ people", "/ (people or 1)")
    assert client.delegation(result.job_id).candidates[0].applied
    client.undo(result.job_id)
    assert (world.project / "shop.py").read_text() == BASE
    world.parley("jobs", "delete", result.job_id)
    assert list(world.home.patches.iterdir()) == []


def test_a_delegation_that_is_killed_during_its_review_is_resumed_there(world):
    notes = world.user_home / "notes"
    waiting = f"touch {notes}/waiting; while [ ! -e {notes}/go ]; do sleep 0.02; done"
    task = delegate_with_a_review(world, {NOBODY["title"]: f"{waiting}\n{PROOFS[NOBODY['title']]}"})
    job_id = world.client().delegate(task, cwd=world.project, check=CHECK, review=["ann"], detach=True).job_id
    until((notes / "waiting").exists)
    world.signal(signal.SIGKILL)
    assert world.client().delegation(job_id).best
    (notes / "go").touch()
    world.parley("jobs", "resume", job_id)
    assert outcome(world.client().delegation(job_id).fix) == ("clean", 2, [NOBODY["title"]], [])
    assert len(prompts_of(world, "ann")) == 2


def test_a_host_gets_the_loops_result_and_its_patch(world):
    task = delegate_with_a_review(world)
    host = world.bridge()
    result = host.tool("delegate_task", task=task, check=CHECK, review=["ann"])
    assert (result["fix"]["stopped"], len(result["fix"]["fixed"])) == ("clean", 1)
    assert THE_FIRST_FIX in result["patch"]
    again = host.tool("review_changes", job=result["best"], agents=["ann"], fix=True, check=CHECK)
    assert again["fix"]["task_id"] == again["task_id"]
    assert again["findings"][0]["proof"]["origin"] == "introduced"
