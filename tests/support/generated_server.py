"""Starts a server that the registry generated, and calls it through the official MCP client."""

import asyncio
import sys

from mcp import Client, StdioServerParameters


def serve(world, path, *calls):
    async def session():
        async with Client(
            StdioServerParameters(command=sys.executable, args=[str(path)], env=world.env, cwd="/")
        ) as client:
            tools = (await client.list_tools()).tools
            results = [await client.call_tool(name, arguments) for name, arguments in calls]
            return tools, [("error" if each.is_error else each.content[0].text) for each in results]

    return asyncio.run(session())
