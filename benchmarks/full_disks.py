""".venv/bin/python benchmarks/full_disks.py: delegations, applies and undos under cancels, `kill -9` and full disks."""

import contextlib
import ctypes
import os
import random
import signal
import subprocess
import sys
import time

from harness import Figure, fresh_world, go_offline, report

import toolchain
from delegation import AGENT, patch_of
from parley import ParleyError
from support.real_clis import use_sandbox
from support.repository import commit, files_of
from support.waiting import until
from support.world import write

CLONE_NEWNS = 0x20000
MS_REC_PRIVATE = 0x44000
libc = ctypes.CDLL(None)


@contextlib.contextmanager
def small_disk(folder):
    """Put an empty disk of 48 MB on a folder, and yield a function that fills it but for some bytes, or empties it."""
    assert not libc.mount(b"small", bytes(folder), b"tmpfs", 0, b"size=48m,mode=700")
    filler = folder / ".git/filler"

    def fill(leaving=None):
        filler.unlink(missing_ok=True)
        if leaving is not None:
            disk = os.statvfs(folder)
            with contextlib.suppress(OSError):
                filler.parent.mkdir(exist_ok=True)
                filler.write_bytes(bytes(max(disk.f_bavail * disk.f_frsize - leaving, 0)))

    try:
        yield fill
    finally:
        libc.umount2(bytes(folder), 2)


def delegate_in_a_storm(world, fill_home, count, chance):
    """Start delegations, and meet each with a full disk, a cancel or a kill. Return each candidate by its token."""
    started = {}
    for number in range(count):
        with contextlib.suppress(ParleyError, subprocess.CalledProcessError), world.client() as client:
            until(lambda c=client: c.call("daemon.status")["active_jobs"] < 4)
            result = client.delegate(f"t{number} {chance.choice([0, 0.1, 0.5])}", cwd=world.project, detach=True)
            started[f"t{number}"] = result.candidates[0].job_id
            time.sleep(chance.random() * 0.3)
            if chance.random() < 0.5:
                fill_home(chance.choice([0, 4096, 65536]))
            if chance.random() < 0.3:
                client.cancel(result.job_id)
            time.sleep(chance.random() * 0.3)
            if chance.random() < 0.1:
                world.signal(signal.SIGKILL)
        fill_home()
    return started


def apply_in_a_storm(world, fill_project, job_ids, chance):
    """Apply and undo each patch with little room, and yield each time that the files were neither old nor new."""
    client = world.client()
    before = files_of(world.project)
    for job_id in job_ids:
        client.apply(job_id)
        after = files_of(world.project)
        for action in (client.undo, client.apply, client.undo):
            fill_project(chance.choice([0, 4096, 8192]))
            with contextlib.suppress(ParleyError):
                action(job_id)
            if files_of(world.project) not in (before, after):
                yield f"{job_id} was half applied"
        fill_project()
        with contextlib.suppress(ParleyError):
            client.undo(job_id)
        if files_of(world.project) != before:
            yield f"{job_id} could not be undone"


def storm(count=200):
    chance = random.Random(1)
    with fresh_world() as world, small_disk(world.home.path) as fill_home, small_disk(world.project) as fill_project:
        use_sandbox(world, "bubblewrap")
        write(world.bin / "quick", AGENT).chmod(0o755)
        world.configure('default_agent = "quick"\n[agents.quick]\nwritable = ["~/notes"]')
        commit(world.project, {"edited": "committed\n", **{f"src/{number}.py": "x = 1\n" for number in range(50)}})
        write(world.project / "edited", "uncommitted\n")
        started = delegate_in_a_storm(world, fill_home, count, chance)
        client = world.client()
        until(lambda: client.call("daemon.status")["active_jobs"] == 0)
        edited = (world.user_home / "notes/edits").read_text().split()
        kept = [token for token in edited if f"+{token}\n" in patch_of(client, started.get(token, "none"))]
        faults = [f"the edit {token} is lost" for token in edited if token not in kept]
        faults += apply_in_a_storm(world, fill_project, [started[token] for token in kept], chance)
        world.signal()
    print(*faults[:20], sep="\n", file=sys.stderr)
    measure = "Lost edits and half-applied patches, with full disks too"
    return Figure(
        measure, f"{count} delegations, {len(edited)} with an edit", "", len(faults), "at most", 0, unit="faults"
    )


if __name__ == "__main__":
    toolchain.install_sandboxes()
    go_offline()
    if libc.unshare(CLONE_NEWNS) or libc.mount(None, b"/", None, MS_REC_PRIVATE, None):
        sys.exit("This system allows no private mounts.")
    report([storm()])
