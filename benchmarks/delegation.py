""".venv/bin/python benchmarks/delegation.py [speed|crashes]: delegation on a large checkout, and under crashes."""

import contextlib
import random
import signal
import sys
import time

from harness import Figure, fresh_world, go_offline, medians, report

import toolchain
from parley import ParleyError
from support.real_clis import use_sandbox
from support.repository import commit, git, state_of
from support.waiting import until
from support.world import write

# The prompt's first line is "TOKEN SECONDS". It notes its edit where the audit can see that.
AGENT = """#!/bin/sh
read -r token seconds
echo "$token" > edited && echo "$token" >> "$HOME/notes/edits"
[ "$seconds" = 0 ] || sleep "$seconds"
echo done
"""
SOURCE = "".join(f"def function_{number}(value):\n    return value + {number}\n\n\n" for number in range(40))


@contextlib.contextmanager
def checkout_with(tracked, ignored):
    with fresh_world() as world:
        use_sandbox(world, "bubblewrap")
        write(world.bin / "quick", AGENT).chmod(0o755)
        world.configure('default_agent = "quick"\n[agents.quick]\nwritable = ["~/notes"]')
        for number in range(ignored):
            write(world.project / f"node_modules/package{number // 50}/{number}.js", "module.exports = 1")
        files = {f"src/part{number // 100}/{number}.py": f"# {number}\n{SOURCE}" for number in range(tracked)}
        write(world.project / ".gitignore", "node_modules")
        git(world.project, "init", "-q")
        git(world.project, "config", "gc.auto", "0")
        commit(world.project, files)
        git(world.project, "repack", "-adq")
        write(world.project / "src/part0/0.py", "uncommitted")
        yield world


def speed():
    def delegating(world, **options):
        client = world.client()

        def delegate():
            assert client.delegate("token 0", cwd=world.project, **options).best

        return delegate

    def worktree():
        git(large.project, "worktree", "add", "-q", "--detach", large.root / "tree")
        git(large.project, "worktree", "remove", large.root / "tree")

    with checkout_with(20_000, 50_000) as large, checkout_with(2000, 5000) as small:
        contenders = delegating(large), delegating(large, check="true"), delegating(small), worktree
        plain, checked, tenth, bare = medians(5, *contenders)
    beside = f"`git worktree add` and `remove`: {bare:.2f} s"
    yield Figure("A whole delegation", f"{plain:.2f} s", beside, plain / bare, "at most", 2)
    yield Figure("The same with a check", f"{checked:.2f} s", beside, checked / bare, "at most", 2)
    yield Figure("Ten times the files", f"{plain:.2f} s", f"a tenth: {tenth:.2f} s", plain / tenth, "at most", 12)


def crashes(delegations=200, kills=10):
    chance = random.Random(1)
    moments = set(chance.sample(range(delegations), kills))
    with checkout_with(200, 200) as world:
        before = state_of(world.project)
        started = {}
        for number in range(delegations):
            with world.client() as client:
                until(lambda c=client: c.call("daemon.status")["active_jobs"] < 8)
                task = f"t{number} {chance.choice([0, 0, 0.1, 0.5])}"
                result = client.delegate(task, cwd=world.project, check="test -e edited", detach=True)
                started[f"t{number}"] = result.candidates[0].job_id
                time.sleep(chance.random() * 0.15)
                if number in moments:
                    world.signal(signal.SIGKILL)
                elif chance.random() < 0.4:
                    client.cancel(result.job_id)
        client = world.client()
        until(lambda: client.call("daemon.status")["active_jobs"] == 0)
        edited = (world.user_home / "notes/edits").read_text().split()
        faults = [
            f"the edit {token} is lost" for token in edited if f"+{token}\n" not in patch_of(client, started[token])
        ]
        faults += ["the checkout has changed"] * (state_of(world.project) != before)
        faults += [f"{path} is left" for path in world.job_files()]
        faults += [f"a process is left: {each.cmdline()}" for each in world.processes()[2:]]  # the daemon, its reaper
    print(*faults[:20], sep="\n", file=sys.stderr)
    measure = f"Lost edits, changed files, copies and processes after {kills} `kill -9`s"
    yield Figure(
        measure, f"{delegations} delegations, {len(edited)} with an edit", "", len(faults), "at most", 0, unit="faults"
    )


def patch_of(client, job_id):
    try:
        return client.diff(job_id)
    except ParleyError as error:
        return error.message


if __name__ == "__main__":
    toolchain.install_sandboxes()
    go_offline()
    chosen = [each for each in (speed, crashes) if each.__name__ in sys.argv or not sys.argv[1:]]
    report([figure for benchmark in chosen for figure in benchmark()])
