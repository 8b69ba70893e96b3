"""Starts a server that the registry generated, and calls it through the official MCP client."""

import asyncio
import sys

from mcp import Client, StdioServerParameters


def session_with(world, path, *calls, python=(sys.executable,)):
    """The tools that it lists, and the result of each call. The client checks each against its output schema."""

    async def session():
        server = StdioServerParameters(command=python[0], args=[*python[1:], str(path)], env=world.env, cwd="/")
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            return tools, [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(session())


def serve(world, path, *calls):
    tools, results = session_with(world, path, *calls)
    return tools, [("error" if each.is_error else each.content[0].text) for each in results]
