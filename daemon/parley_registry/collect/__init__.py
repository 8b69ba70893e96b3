"""Finds a project's tools, functions, internal arguments and models."""
