"""Installs scripted agents for a panel or a meeting."""

from support.world import write


def members(world, **scripts):
    """Install each shell script as an agent, and return their names. Each appends its prompts to ~/NAME."""
    for name, script in scripts.items():
        write(world.bin / name, f"#!/bin/sh\ncat >> ~/{name}\n{script}\n").chmod(0o755)
    world.configure("".join(f"[agents.{name}]\n" for name in scripts))
    return list(scripts)
