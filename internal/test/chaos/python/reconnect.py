"""Reset with OpenEnv's client, wait for a restart, answer, and print what came of that."""

import sys

from openenv.core.generic_client import GenericEnvClient

ANSWER = {"type": "call_tool", "tool_name": "submit", "arguments": {"answer": "3"}}


def main(url: str) -> None:
    with GenericEnvClient(url).sync() as env:
        env.reset(task_index=3)
        print("reset", flush=True)
        sys.stdin.read()
        for _ in range(2):  # the first try may only find that the socket has closed
            try:
                print("graded:", env.step(ANSWER).reward)
            except Exception as error:
                print("refused:", error)
        env.reset(task_index=3)
        print("after a reset:", env.step(ANSWER).reward)


if __name__ == "__main__":
    main(sys.argv[1])
