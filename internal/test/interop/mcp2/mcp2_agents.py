"""Carries out a plan with version 2 of the official Python client. See ../plan_test.go."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack
from typing import Any

from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client


def new_client(transport: str, server: list[str], mode: str) -> Client:
    options: dict[str, Any] = {"mode": mode} if mode else {}
    if transport == "stdio":
        return Client(StdioServerParameters(command=server[0], args=server[1:]), **options)
    return Client(sse_client(server[0]) if transport == "sse" else server[0], **options)


async def run(plan: dict[str, Any], stack: AsyncExitStack) -> dict[str, Any]:
    seen: dict[str, list[Any]] = {"revisions": [], "tools": [], "views": []}
    agents = [new_client(plan["transport"], server, plan["mode"]) for server in plan["servers"]]
    for agent in agents:
        await stack.enter_async_context(agent)
        seen["revisions"].append(agent.protocol_version)
        seen["tools"].append([tool.name for tool in (await agent.list_tools()).tools])
    for calls in plan["rounds"]:
        results = await asyncio.gather(
            *(agent.call_tool(**call) for agent, call in zip(agents, calls, strict=True))
        )
        seen["views"].append([result.structured_content for result in results])
    return seen


async def main() -> None:
    async with AsyncExitStack() as stack:
        try:
            seen = await run(json.loads(sys.argv[1]), stack)
        except MCPError as error:
            seen = {"error": str(error)}
    print(json.dumps(seen))


if __name__ == "__main__":
    asyncio.run(main())
