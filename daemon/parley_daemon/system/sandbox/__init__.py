"""Sandboxes for agents and for commands: what each allows, and the programs that enforce that."""
