"""Gives a world each of the ways in which commands can be confined."""

from pathlib import Path

from support.real_clis import TOOLS, use_sandbox
from support.world import write

WITH_OVERLAYS = ["bubblewrap", "own overlays"]
MOUNTING = [*WITH_OVERLAYS, "no overlays"]
ALL = [*MOUNTING, "srt", "off"]

# What each stand-in refuses. AppArmor may forbid the launcher's overlays, and bubblewrap's own came with 0.11.
_REFUSED = {"own overlays": "*.merged*", "no overlays": "*--overlay*|*.merged*"}


def use_srt_of_a_mac(world):
    """Give the world a stand-in for srt on macOS, and return the file that gets each profile as a line of JSON."""
    use_sandbox(world, "srt")
    world.env["PATH"] = world.env["PATH"].partition(":")[2]
    log = world.root / "profiles"
    package = TOOLS / "srt-package/node_modules/@anthropic-ai/sandbox-runtime"
    command = f"{TOOLS}/bin/node {Path(__file__).with_name('mac_srt.mjs')} {package} {TOOLS}/bubblewrap/bwrap {log}"
    write(world.bin / "srt", f'#!/bin/sh\nexec {command} "$@"').chmod(0o755)
    return log


def forbid_nesting(world):
    """Make the world's bubblewrap allow no sandbox inside itself, as Ubuntu's AppArmor profile does."""
    use_sandbox(world, "bubblewrap")
    world.env["PATH"] = world.env["PATH"].partition(":")[2]
    script = f"""#!/bin/sh
        case " $* " in *" --unshare-user "*) exec {TOOLS}/bubblewrap/bwrap --disable-userns "$@";; esac
        exec {TOOLS}/bubblewrap/bwrap "$@"
    """
    write(world.bin / "bwrap", script).chmod(0o755)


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
