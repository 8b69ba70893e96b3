"""The MCP bridge. It translates and validates; the daemon enforces."""
