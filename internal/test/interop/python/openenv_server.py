"""Serve twins of gymd's echo and connect4 with OpenEnv, at the URLs that gymd would use."""

import argparse
import socket

import uvicorn
from openenv.core.env_server.http_server import create_app
from openenv.core.env_server.mcp_types import CallToolAction, CallToolObservation
from openenv.core.env_server.types import Observation

from connect4_twin import Board, Connect4, Connect4State, Move
from echo_twin import Echo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--addr", default="127.0.0.1:0")
    parser.add_argument("--mode", default="simulation")
    parser.add_argument("--max-sessions", type=int, default=64)
    args = parser.parse_args()

    settings = {"mode": args.mode, "max_concurrent_envs": args.max_sessions}
    app = create_app(
        Echo,
        CallToolAction,
        CallToolObservation,
        env_name="echo",
        reset_observation_cls=Observation,
        **settings,
    )
    app.mount(
        "/connect4",
        create_app(Connect4, Move, Board, env_name="connect4", state_cls=Connect4State, **settings),
    )

    # The socket listens before the line goes out, so an early client waits and is not refused.
    host, port = args.addr.rsplit(":", 1)
    listener = socket.create_server((host, int(port)))
    url = f"http://{host}:{listener.getsockname()[1]}"
    print(f"serving echo in {args.mode} mode at {url}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run(sockets=[listener])


if __name__ == "__main__":
    main()
