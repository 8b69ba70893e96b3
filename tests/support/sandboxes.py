"""Gives a world each of the ways in which commands can be confined."""

from support.real_clis import TOOLS, use_sandbox
from support.world import write

WITH_OVERLAYS = ["bubblewrap", "own overlays"]
MOUNTING = [*WITH_OVERLAYS, "no overlays"]
ALL = [*MOUNTING, "srt", "off"]

# What each stand-in refuses. AppArmor may forbid the launcher's overlays, and bubblewrap's own came with 0.11.
_REFUSED = {"own overlays": "*.merged*", "no overlays": "*--overlay*|*.merged*"}


def use(world, sandbox):
    """Make `sandbox`, one of `ALL`, the world's only one."""
    use_sandbox(world, "srt" if sandbox == "srt" else "bubblewrap")
    if sandbox == "off":
        world.always_configured += 'sandbox = "off"\n'
        world.configure()
    elif sandbox in _REFUSED:
        world.env["PATH"] = world.env["PATH"].partition(":")[2]
        script = f'#!/bin/sh\ncase "$*" in {_REFUSED[sandbox]}) exit 1;; esac\nexec {TOOLS}/bubblewrap/bwrap "$@"'
        write(world.bin / "bwrap", script).chmod(0o755)
