"""Reads a project's files, and resolves the names in them, without running any of its code."""
