"""FastMCP's side of the comparison: python fastmcp_echo.py PORT."""

import sys

import uvicorn
from fastmcp import FastMCP
from starlette.requests import Request
from starlette.responses import Response

server = FastMCP("echo")


@server.tool
async def echo_message(message: str) -> str:
    """Return the message unchanged."""
    return message


@server.custom_route("/health", methods=["GET"])
async def health(request: Request) -> Response:
    return Response()


if __name__ == "__main__":
    uvicorn.run(server.http_app(), host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
