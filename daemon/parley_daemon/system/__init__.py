"""Processes, files, the environment and git: the daemon's code that depends on the operating system."""
