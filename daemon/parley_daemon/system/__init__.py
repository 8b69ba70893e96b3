"""Processes, files, the environment and sandboxes: the daemon's code that depends on the operating system."""
