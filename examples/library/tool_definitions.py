MCP_TOOLS = [
    {
        "name": "search_books",
        "description": "Search the catalogue.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "filter": {
                    "type": "object",
                    "targetParam": "where",
                    "properties": {"author": {"type": "string"}, "years": {"type": "object"}},
                },
            },
        },
    },
    {
        "name": "lend_book",
        "description": "Lend a book, and list all loans.",
        "mcp_service": "lend",
        "inputSchema": {
            "type": "object",
            "properties": {"title": {"type": "string"}, "days": {"type": "integer"}},
            "required": ["title"],
        },
    },
    {
        "name": "late-fee",
        "description": "The fee for a late return.",
        "inputSchema": {"type": "object", "properties": {"days": {"type": "integer", "default": 1}}},
    },
]
