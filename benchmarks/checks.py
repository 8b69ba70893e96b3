""".venv/bin/python benchmarks/checks.py [WORD...]: a check in a copy, beside the same incremental run by hand.

A word chooses a benchmark: make, CMake, Cargo, Go, or target for the 5 GB folder.
"""

import contextlib
import dataclasses
import itertools
import os
import statistics
import sys
import time
from datetime import datetime

from harness import MB, Figure, go_offline, report, timed_medians

import project_tools
import toolchain
from support.toolchain_projects import FAILURE, PROJECTS
from support.toolchains import SANDBOXES, choose_sandbox, developers_world, run_by_hand

ROUNDS = 5
_edit_numbers = itertools.count(1)


def with_files(name, files):
    return dataclasses.replace(PROJECTS[name], files=PROJECTS[name].files | files)


def large_projects():
    """Return the tests' four compiled projects, each with enough other code to make a full build slow."""

    def functions(template, part, count):
        return "".join(template.replace("NAME", f"{part}_{each}").replace("K", str(each + 2)) for each in range(count))

    c = "int f_NAME(int n) { int s = 0; for (int i = 0; i < n; i++) s += i * i % K; return s; }\n"
    rust = "pub fn f_NAME(n: i32) -> Vec<i32> { (0..n).map(|i| i * i % K).collect() }\n"
    go = "func F_NAME(n int) (s int) { for i := range n { s += i * i % K }; return }\n"
    c_files = {f"src/part{part}.c": functions(c, part, 100) for part in range(150)}
    crates = range(4)
    rust_files = {"Cargo.toml": PROJECTS["Cargo"].files["Cargo.toml"] + "[dependencies]\n"}
    for part in crates:
        rust_files["Cargo.toml"] += f'part{part} = {{ path = "part{part}" }}\n'
        rust_files[f"part{part}/Cargo.toml"] = f'[package]\nname = "part{part}"\nedition = "2024"\n'
        rust_files[f"part{part}/src/lib.rs"] = functions(rust, part, 400)
    go_files = {f"part{part}/part.go": f"package part\n{functions(go, part, 500)}" for part in range(20)}
    return {
        "make": with_files("make with ccache", c_files),
        "CMake": with_files("CMake with ctest", c_files),
        "Cargo": with_files("Cargo", rust_files),
        "Go": with_files("Go", go_files),
    }


def new_fix(project):
    """Return a command that fixes the bug with code that no cache has seen."""
    return f"sed -i -E 's/a [-+] b( \\+ 0 \\* [0-9]+)?/a + b + 0 * {next(_edit_numbers)}/' {project.source}"


def set_up(world, project):
    """Install and build the project, and return how many seconds that took."""
    started = time.perf_counter()
    output = project.set_up(world).stdout
    assert FAILURE in output, output
    return time.perf_counter() - started


def compare(world, project, measure, remark):
    """Time the check of a one-line patch and the same edit and check by hand, in turns, and return the figure."""
    whole_delegations = []

    def by_hand():
        run_by_hand(world, new_fix(project))
        started = time.perf_counter()
        assert run_by_hand(world, project.check).returncode == 0
        return time.perf_counter() - started

    def in_a_copy():
        """Return the time from the start of the patch's check, before its copy is reset, to the next step."""
        started = time.time()
        result = client.delegate(f"$ {new_fix(project)}", cwd=world.project, check=project.check)
        ended = time.time()
        assert result.best, result
        whole_delegations.append(ended - started)
        checks = [event for event in client.events(result.job_id).events if event.step == "check" and event.member]
        confirmed = datetime.fromisoformat(checks[1].time).timestamp() if checks[1:] else ended
        return confirmed - datetime.fromisoformat(checks[0].time).timestamp()

    with world.client() as client:
        bare, ours = timed_medians(ROUNDS, by_hand, in_a_copy)
    in_parley = f"{ours:.2f} s; the whole delegation: {statistics.median(whole_delegations):.2f} s"
    return Figure(measure, in_parley, f"by hand: {bare:.2f} s; {remark}", ours - 1.25 * bare, "at most", 1, unit="s")


def incremental_checks(name, project):
    with developers_world() as world:
        remark = f"a full build: {set_up(world, project):.1f} s"
        for sandbox in SANDBOXES:
            choose_sandbox(world, sandbox)
            yield compare(world, project, f"{name}, {described(sandbox)}", remark)


def large_target(files=5000):
    project = PROJECTS["Cargo"]
    with developers_world() as world:
        set_up(world, project)
        for number in range(files):
            with (world.project / f"target/debug/deps/libold-{number}.rlib").open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, int(MB))
        for sandbox in SANDBOXES:
            choose_sandbox(world, sandbox)
            started = time.perf_counter()
            peak = peak_size_of_copies(world, project) / MB
            ours = f"{peak:.0f} MB; the whole delegation: {time.perf_counter() - started:.2f} s"
            measure = f"Disk that a delegation takes, {described(sandbox)}"
            yield Figure(measure, ours, f"`target/`: {files:,} MB", peak, "at most", 100, unit="MB")


def peak_size_of_copies(world, project):
    """Run a delegation, and return the most bytes that PARLEY_HOME held meanwhile."""
    sizes = []
    with world.client() as client:
        job_id = client.delegate(f"$ {project.fix}", cwd=world.project, check=project.check, detach=True).job_id
        while not client.job(job_id, wait=0.1).ended:
            sizes.append(size_of(world.home.path))
        assert client.delegation(job_id).best, client.delegation(job_id)
    return max(sizes)


def size_of(folder):
    """Return the bytes in a folder's files, which may come and go meanwhile."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(f"{parent}/{name}").st_size
    return total


def described(sandbox):
    return "no sandbox" if sandbox == "off" else sandbox


if __name__ == "__main__":
    toolchain.install_sandboxes()
    project_tools.install()
    go_offline()
    benchmarks = {name: incremental_checks(name, project) for name, project in large_projects().items()}
    benchmarks["target"] = large_target()
    report([figure for word in sys.argv[1:] or benchmarks for figure in benchmarks[word]])
