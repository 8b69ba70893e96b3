"""Sockets, sessions and dispatch. This package knows methods, and no agent."""
