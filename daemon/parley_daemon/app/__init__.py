"""Starts the daemon: takes the lock, puts the parts together, and stops when idle."""
