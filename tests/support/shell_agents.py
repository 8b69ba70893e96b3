"""Installs agents that run the shell commands in their prompt, for tests of work that edits files."""

from support.world import write

# Cheaper to start than the fake CLI. It runs each line of its prompt that starts with "$ ", or with its own name.
SHELL_AGENT = """#!/bin/sh
cat > "$TMPDIR/prompt"
grep -E "^([$]|${0##*/}:) " "$TMPDIR/prompt" | while read -r _ line; do printf '%s\\n' "$line"; done > "$TMPDIR/script"
. "$TMPDIR/script"
echo "Fixed it."
"""


def install_shell_agents(world, *names):
    """Add a custom agent of each name to the world. The first becomes the default agent."""
    for name in names:
        write(world.bin / name, SHELL_AGENT).chmod(0o755)
    world.always_configured = f'default_agent = "{names[0]}"\n'
    world.custom_agents |= dict.fromkeys(names, "")
    world.configure()
