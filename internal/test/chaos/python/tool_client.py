"""Play Connect Four through OpenEnv's MCPToolClient, and print the replies as JSON."""

import json
import sys
from collections.abc import Callable
from contextlib import closing
from typing import Any

from openenv.core.mcp_client import MCPToolClient


def play(call_tool: Callable[..., Any]) -> list[Any]:
    return [call_tool("act", column=column) for column in range(6)]


def main(url: str) -> None:
    with MCPToolClient(url).sync() as env:
        env.reset()
        with_socket = play(env.call_tool)
        assert env.state().step_count == len(with_socket)
    with closing(MCPToolClient(url).sync()) as env:
        without_socket = play(env.call_tool)
    print(json.dumps([with_socket, without_socket], separators=(",", ":")))


if __name__ == "__main__":
    main(sys.argv[1])
