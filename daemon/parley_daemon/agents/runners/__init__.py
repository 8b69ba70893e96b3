"""Runs an agent for one turn: as a process of its own, or in a warm one from the pool."""
