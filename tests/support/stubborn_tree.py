"""Builds a prompt that makes the fake CLI start a tree of processes that are hard to end."""

from support.waiting import pid_from

KINDS = ("group", "session", "hidden")


def stubborn_tree(world):
    """A prompt for a CLI that ignores SIGTERM and has helpers of every kind, and a way to get all their pids."""
    helpers = "".join(f"!helper {kind} {world.root / kind}\n" for kind in KINDS)
    prompt = f"!count {world.root}/runs\n!stubborn\n{helpers}!say so far\n!pid {world.root}/cli\n!sleep 600"
    return prompt, lambda: [pid_from(world.root / name) for name in (*KINDS, "cli")]
