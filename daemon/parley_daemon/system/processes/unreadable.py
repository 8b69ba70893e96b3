"""What asking about another process can raise, none of which may fail a job."""

import psutil

UNREADABLE = (psutil.Error, SystemError, RuntimeError)
"""On macOS, psutil now and then raises the last two for a process that is just starting or ending."""
