"""Turns Python services, tool definitions and Pydantic models into a checked MCP server.

It knows nothing of the daemon, and starts no process. `project.py` is the way in. Each folder imports only those below:

    generate/   the built-in template, and what any template is given
    check/      compares each tool with its function, and builds the context that templates read
    collect/    finds the tools, functions, internal arguments and models
    schema/     reads annotations and signatures, and writes and compares JSON Schemas
    source/     reads the project's files, and resolves the names in them
"""
