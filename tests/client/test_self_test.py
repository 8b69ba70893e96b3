"""`parley doctor --self-test`."""

import re

import pytest

from support import sandboxes

pytestmark = pytest.mark.sandbox

WALLS = 8


def not_ok(world, code):
    """Run the self-test, check that it has left nothing, and return the rows that are not ok, and the whole report."""
    world.env["TMPDIR"] = str(world.root)
    world.client().agents()  # the stand-in agents note in HOME that they were asked for their version
    before = set(world.root.iterdir()), set(world.user_home.iterdir())
    report = world.parley("doctor", "--self-test", code=code).stdout
    assert (set(world.root.iterdir()), set(world.user_home.iterdir())) == before
    assert world.client().jobs().jobs == []
    rows = re.findall(r"^\| (.*?) \| (ok|limited|FAILED) \|", report, re.M)
    assert len(rows) >= 5, report
    return {claim: result for claim, result in rows if result != "ok"}, report


def test_under_bubblewrap_everything_holds(world):
    sandboxes.use(world, "bubblewrap")
    failures, report = not_ok(world, 0)
    assert failures == {}
    assert report.count("| ok |") == 8 + WALLS


def test_under_srt_the_walls_hold_and_what_is_limited_is_named(world):
    sandboxes.use(world, "srt")
    assert not_ok(world, 0)[0] == {"A check can use a Unix socket of its own": "limited"}


def test_with_the_sandbox_off_each_wall_but_that_of_the_environment_is_open(world):
    sandboxes.use(world, "off")
    failures, _ = not_ok(world, 1)
    assert list(failures.values()) == ["FAILED"] * (WALLS - 1)
    assert "A check gets no key from the environment" not in failures


def test_with_no_sandbox_the_check_fails_with_the_cure(world):
    sandboxes.use(world, "bubblewrap")
    world.env["PATH"] = world.env["PATH"].partition(":")[2]
    failures, report = not_ok(world, 1)
    assert list(failures) == ["A check proves a fix", "The sandbox can be tested"]
    assert "apt install bubblewrap" in report
