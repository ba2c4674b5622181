"""Print the steps/s of gymd's Python client beside OpenEnv's, on one gymd server of catch.

    PYTHONPATH=client/python/src python internal/test/bench/python/vector.py bin/gymd

Each client plays whole episodes. Its resets take time, and don't count as steps.
"""

import argparse
import asyncio
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager

from openenv.core.generic_client import GenericEnvClient

import gymd

STAY = {"action_id": 1}
STEPS_PER_EPISODE = 9

# Plays one episode in each of its sessions, and returns whether each ended.
Play = Callable[[], list[bool]]


@contextmanager
def serve_catch(binary: str) -> Iterator[str]:
    command = [binary, "serve", "catch", "--addr=127.0.0.1:0", "--drain-timeout=0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            line = server.stdout.readline() if server.stdout else ""
            if not (match := re.match(r"serving .* at (http://\S+)", line)):
                raise SystemExit(f"gymd did not start: {line}")
            yield match[1]
        finally:
            server.terminate()


def steps_per_second(play: Play, seconds: float) -> float:
    play()  # to warm up
    steps, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        ended = play()
        if not all(ended):
            raise SystemExit(f"an episode of catch did not end in {STEPS_PER_EPISODE} steps")
        steps += len(ended) * STEPS_PER_EPISODE
    return steps / elapsed


def stock(url: str, sessions: int, seconds: float) -> float:
    """The async client, which is faster than its sync wrapper."""

    async def episode(env: GenericEnvClient) -> bool:
        await env.reset()
        for _ in range(STEPS_PER_EPISODE):
            result = await env.step(STAY)
        return bool(result.done)

    async def play() -> list[bool]:
        return await asyncio.gather(*map(episode, envs))

    stack = AsyncExitStack()
    with asyncio.Runner() as runner:
        envs = [GenericEnvClient(base_url=url) for _ in range(sessions)]
        for env in envs:
            runner.run(stack.enter_async_context(env))
        rate = steps_per_second(lambda: runner.run(play()), seconds)
        runner.run(stack.aclose())
    return rate


def vector(url: str, sessions: int, seconds: float) -> float:
    def play() -> list[bool]:
        envs.reset()
        for _ in range(STEPS_PER_EPISODE):
            results = envs.step([STAY] * sessions)
        return [result.done for result in results]

    with gymd.connect_vector(url, sessions) as envs:
        return steps_per_second(play, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gymd", help="the gymd binary")
    parser.add_argument("--sessions", type=int, default=256)
    parser.add_argument("--seconds", type=float, default=1, help="of each client, in each round")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    ours = f"gymd, vector of {args.sessions}"
    clients = {
        "OpenEnv, 1 session": (stock, 1),
        f"OpenEnv, {args.sessions} sessions at once": (stock, args.sessions),
        ours: (vector, args.sessions),
    }
    rates: dict[str, list[float]] = {name: [] for name in clients}
    with serve_catch(args.gymd) as url:
        for _ in range(args.rounds):
            for name, (measure, sessions) in clients.items():
                rates[name].append(measure(url, sessions, args.seconds))

    medians = {name: statistics.median(values) for name, values in rates.items()}
    print("| Python client | Steps/s, median | The vector's ratio to it |\n| --- | --- | --- |")
    for name, rate in medians.items():
        print(f"| {name} | {rate:,.0f} | {medians[ours] / rate:.1f} |")


if __name__ == "__main__":
    main()
