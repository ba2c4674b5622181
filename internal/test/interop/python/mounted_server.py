"""An MCP server on the Python SDK, with a counter for each session and a tool that grades it."""

import socket
import sys
from weakref import WeakKeyDictionary

import uvicorn
from mcp.server.fastmcp import Context, FastMCP
from mcp.server.session import ServerSession

server = FastMCP("counter", log_level="WARNING")
totals: WeakKeyDictionary[ServerSession, int] = WeakKeyDictionary()


@server.tool()
def add(n: int, ctx: Context[ServerSession, None]) -> int:
    """Add to the total, and return it."""
    if n < 0:
        raise ValueError("n must not be negative")
    totals[ctx.session] = totals.get(ctx.session, 0) + n
    return totals[ctx.session]


@server.tool()
def grade(goal: int, ctx: Context[ServerSession, None]) -> float:
    """Say how much of the goal the total is."""
    return totals.get(ctx.session, 0) / goal


@server.tool()
def execute(code: str) -> str:
    """Stand in for an interpreter."""
    return f"the server got {code}"


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"listening at http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listener])
