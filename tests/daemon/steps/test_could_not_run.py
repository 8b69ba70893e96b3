"""A check that could not run is neither a pass nor a failure, and one that the sandbox hindered says so."""

import socket
import sys
from pathlib import Path

import pytest

from support.real_clis import TOOLS
from support.repository import commit, state_of
from support.sandboxes import MOUNTING, use
from support.waiting import until
from support.world import write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents")]

PYTHON = Path(sys._base_executable).resolve()
FIX = "$ echo right > value"


@pytest.fixture
def notes(world):
    (world.user_home / "notes").mkdir()
    world.custom_agents["one"] = 'writable = ["~/notes"]\n'
    world.configure()
    return world.user_home / "notes"


@pytest.mark.parametrize("check", ["pytets -q", f"{PYTHON} -m pytets"])
def test_a_check_that_cannot_run_is_reported_while_the_agent_works_and_costs_no_retry(
    world, project, delegate, notes, check
):
    task = f"{FIX}; echo >> ~/notes/tries; until [ -e ~/notes/go ]; do sleep 0.05; done"
    job_id = delegate(task, check=check, retries=3, detach=True).job_id
    client = world.client()
    (warning,) = until(lambda: client.delegation(job_id).warnings)
    assert warning.startswith("The check could not run. It cannot run on your untouched checkout: ")
    assert "pytets" in warning
    assert client.job(job_id).activity.startswith(warning)
    (notes / "go").touch()
    world.outcome(job_id)
    result = client.delegation(job_id)
    assert (result.baseline.status, result.candidates[0].check.status, result.message) == (
        "not_run",
        "not_run",
        warning,
    )
    assert (notes / "tries").read_text() == "\n"


def test_a_patch_may_bring_the_command_and_one_that_removes_it_has_failed(project, delegate):
    assert delegate("$ echo true > new.sh", check="bash new.sh").best
    assert delegate("$ rm test.sh", check="bash test.sh").candidates[0].check.status == "failed"


def test_a_sandbox_that_cannot_start_is_no_failing_test(world, project, delegate):
    world.env["PATH"] = world.env["PATH"].partition(":")[2]
    failing = 'case "$*" in *test.sh) echo "bwrap: no more namespaces" >&2; exit 1;; esac'
    write(world.bin / "bwrap", f'#!/bin/sh\n{failing}\nexec {TOOLS}/bubblewrap/bwrap "$@"').chmod(0o755)
    check = delegate(FIX, check="sh test.sh").candidates[0].check
    assert (check.status, check.exit_code) == ("not_run", None)
    assert check.note == "The sandbox could not start it: bwrap: no more namespaces"


@pytest.mark.parametrize(
    ("check", "cure"),
    [
        ("cat .env", "It seems to need .env, which git ignores, so the copy lacks it. Add it to `workspace_include`"),
        (": > /var/tmp/parley-never", "It could not write /var/tmp/parley-never, which the sandbox keeps read-only."),
        (f"{PYTHON} -c 'import socket; socket.getaddrinfo(\"parley.invalid\", 80)'", "and else `network = true`."),
        (f"{PYTHON} -c 'import asyncio as a; a.run(a.open_connection(\"127.0.0.1\", 5432))'", "`ports = [5432]`"),
    ],
    ids=["left out", "read-only", "network", "port"],
)
def test_a_failure_that_points_to_the_sandbox_names_the_setting(project, delegate, check, cure):
    write(project / ".env", "a-secret")
    result = delegate(FIX, check=check)
    assert cure in result.candidates[0].check.note
    assert cure in result.warnings[-1]


def test_an_ordinary_failure_gets_no_hint(project, delegate):
    assert delegate("$ echo near > value", check="sh test.sh").candidates[0].check.note is None


@pytest.mark.parametrize("sandbox", [*MOUNTING, "off"])
def test_setup_installs_what_a_patch_adds_with_the_network_and_no_keys_and_only_in_the_copy(
    world, project, delegate, sandbox
):
    use(world, sandbox)
    commit(project, {"package.json": {"name": "shop"}})
    for number in range(400):
        write(project / f"node_modules/{number}", "")
    world.env["NPM_TOKEN"] = "a-secret"
    before = state_of(project)
    task = """$ echo '{"name": "shop", "dependencies": {"new": "1"}}' > package.json"""
    assert "`setup` in this project's table" in delegate(task, check="cat node_modules/new").candidates[0].check.note

    with socket.create_server(("127.0.0.1", 0)) as index:
        fetch = f": < /dev/tcp/127.0.0.1/{index.getsockname()[1]}"
        setup = f"{fetch} && echo installed$NPM_TOKEN > node_modules/new"
        world.configure(f'[projects."{project}"]\nsetup = "{setup}"')
        no_network = "" if sandbox == "off" else f" && ! ({fetch}) 2> /dev/null"
        result = delegate(task, check=f"cat node_modules/new{no_network}")
        assert (result.baseline.status, result.candidates[0].check.status) == ("failed", "passed")
        assert result.candidates[0].check.output == "installed\n"
        assert delegate(FIX, check="cat node_modules/new").best is None
    assert state_of(project) == before


@pytest.mark.parametrize("sandbox", MOUNTING)
def test_what_setup_puts_in_home_is_there_for_the_check_and_a_link_that_it_plants_leads_nowhere(
    world, project, delegate, sandbox
):
    use(world, sandbox)
    outside = world.root / "outside"
    outside.mkdir()
    plant = f"mv ~/.parley ~/moved; ln -s /oldroot{outside} ~/.parley"
    world.env["PATH"] += ":/bin"
    world.configure(f'[commands]\nsetup = "mkdir ~/.modules && echo fetched > ~/.modules/new; {plant}"')
    check = (
        delegate("$ echo new > go.mod", check="test ! -e ~/.parley/parley.db && cat ~/.modules/new").candidates[0].check
    )
    assert (check.status, check.output) == ("passed", "fetched\n")
    assert not (world.user_home / ".modules").exists()
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize(("setup", "status"), [("echo no such package; false", "failed"), ("nmp install", "not_run")])
def test_a_setup_that_fails_says_so(world, project, delegate, setup, status):
    world.configure(f'[commands]\nsetup = "{setup}"')
    check = delegate("$ echo new > package.json", check="true").candidates[0].check
    assert check.status == status
    assert check.note.startswith(f"The project's setup, `{setup}`, failed before the check could run.")
