"""Agents try a task in private copies, Parley checks their patches, and the user applies one."""
