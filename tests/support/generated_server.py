"""Starts a server that the registry generated, and calls it through the official MCP client."""

import asyncio
import sys

from mcp import Client, StdioServerParameters


def session_with(world, path, *calls, python=(sys.executable,)):
    """Start the server at `path`, and return the tools that it lists and the result of each call.

    The client checks each result against its tool's output schema.
    """

    async def session():
        server = StdioServerParameters(command=python[0], args=[*python[1:], str(path)], env=world.env, cwd="/")
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            return tools, [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(session())


def serve(world, path, *calls):
    """Return the server's tools, and the text of each call's result, or "error" where it failed."""
    tools, results = session_with(world, path, *calls)
    return tools, [("error" if each.is_error else each.content[0].text) for each in results]
