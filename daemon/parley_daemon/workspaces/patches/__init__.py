"""Patches: making them, storing them, and merging them into a checkout."""
