"""From Python services, tool definitions and Pydantic models to a checked MCP server. Loaded on first use."""
