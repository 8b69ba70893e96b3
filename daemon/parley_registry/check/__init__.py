"""Compares each tool with its function, and builds the context that templates read."""
