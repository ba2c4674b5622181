"""Carries out a plan with version 1 of the official Python client. See ../plan_test.go."""

import asyncio
import json
import sys
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any

from mcp import ClientSession, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


def open_streams(transport: str, server: list[str]) -> AbstractAsyncContextManager[Any]:
    if transport == "stdio":
        return stdio_client(StdioServerParameters(command=server[0], args=server[1:]))
    return sse_client(server[0]) if transport == "sse" else streamable_http_client(server[0])


async def run(plan: dict[str, Any]) -> dict[str, Any]:
    seen: dict[str, list[Any]] = {"revisions": [], "tools": [], "views": []}
    async with AsyncExitStack() as stack:
        agents = []
        for server in plan["servers"]:
            streams = await stack.enter_async_context(open_streams(plan["transport"], server))
            agent = await stack.enter_async_context(ClientSession(streams[0], streams[1]))
            agents.append(agent)
            seen["revisions"].append((await agent.initialize()).protocolVersion)
            seen["tools"].append([tool.name for tool in (await agent.list_tools()).tools])
        for calls in plan["rounds"]:
            results = await asyncio.gather(
                *(agent.call_tool(**call) for agent, call in zip(agents, calls, strict=True))
            )
            seen["views"].append([result.structuredContent for result in results])
    return seen


if __name__ == "__main__":
    print(json.dumps(asyncio.run(run(json.loads(sys.argv[1])))))
