"""The MCP tools, one module for each subject. `parley_mcp.catalog` lists them."""
