"""Repeat one rollout until stdin ends, and fail if it differs on the second server."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import gymd

PLAYERS = 3


def rollout(url: str) -> list[object]:
    with gymd.connect(url) as env:
        seen: list[object] = [env.reset(seed=1, episode_id="same")]
        with env.fork_vector(seeds=[1, 2]) as vector, env.fork(seeds=[3])[0] as fork:
            for turn in range(12):
                action = {"action_id": turn % 4}
                seen += [env.step(action), fork.step(action), vector.step([action, action])]
            return [*seen, [state["step_count"] for state in [env.state(), *vector.state()]]]


def main(undisturbed: str, balanced: str) -> None:
    want, stop = rollout(undisturbed), threading.Event()

    def repeat() -> None:
        while not stop.is_set():
            assert rollout(balanced) == want

    assert rollout(balanced) == want
    with ThreadPoolExecutor(PLAYERS) as pool:
        players = [pool.submit(repeat) for _ in range(PLAYERS)]
        print("playing", flush=True)
        sys.stdin.read()
        stop.set()
    for player in players:
        player.result()


if __name__ == "__main__":
    main(*sys.argv[1:])
