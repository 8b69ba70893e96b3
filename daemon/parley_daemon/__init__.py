"""The daemon. Nothing imports it: clients start it as a process."""
