"""Registers Parley with MCP hosts, by editing their settings as little as can be."""
