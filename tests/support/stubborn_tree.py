"""Builds a prompt that makes the fake CLI start a tree of processes that are hard to end."""

from support.waiting import pid_from

KINDS = ("group", "session", "hidden")


def stubborn_tree(world):
    """Return a prompt, and a function that waits for the pids of the processes that the prompt starts.

    The CLI ignores SIGTERM, and has a helper of every kind.
    """
    helpers = "".join(f"!helper {kind} {world.root / kind}\n" for kind in KINDS)
    prompt = f"!count {world.root}/runs\n!stubborn\n{helpers}!say so far\n!pid {world.root}/cli\n!sleep 600"
    return prompt, lambda: [pid_from(world.root / name) for name in (*KINDS, "cli")]
