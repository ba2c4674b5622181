"""Learn Catch by policy gradient, from a server started with: gymd serve catch

Nothing here is particular to gymd: the client is OpenEnv's own.
"""

import argparse
import asyncio
import math
import random
from collections import defaultdict
from contextlib import AsyncExitStack
from dataclasses import dataclass
from statistics import fmean

from openenv.core.generic_client import GenericEnvClient

SOCKETS = 64  # each plays one episode of a batch
BATCHES = 40
COLUMNS = 5
ACTIONS = (0, 1, 2)  # left, stay, right
LEARNING_RATE = 0.2

# All that the policy sees: the columns of the ball and the paddle.
Situation = tuple[int, int]


@dataclass
class Episode:
    moves: list[tuple[Situation, int]]
    reward: float


class Policy:
    """A logit for each action in each situation. A new policy plays at random."""

    def __init__(self) -> None:
        self.logits: dict[Situation, list[float]] = defaultdict(lambda: [0.0] * len(ACTIONS))

    def probabilities(self, situation: Situation) -> list[float]:
        weights = [math.exp(logit) for logit in self.logits[situation]]
        return [weight / sum(weights) for weight in weights]

    def learn(self, batch: list[Episode]) -> None:
        """REINFORCE: the moves of an episode that beat the batch's mean become more likely."""
        played = {situation: self.probabilities(situation) for situation in self.logits}
        baseline = fmean(episode.reward for episode in batch)
        for episode in batch:
            step = LEARNING_RATE * (episode.reward - baseline)
            for situation, taken in episode.moves:
                for action, probability in enumerate(played[situation]):
                    self.logits[situation][action] += step * ((action == taken) - probability)


def locate(grid: list[float]) -> Situation:
    """Read a grid that goes row by row from the top, so the ball comes first."""
    return grid.index(1) % COLUMNS, grid[-COLUMNS:].index(1)


async def play(env: GenericEnvClient, policy: Policy, seed: int) -> Episode:
    rng = random.Random(seed)  # one for each episode, so the order of replies changes nothing
    moves = []
    result = await env.reset(seed=rng.getrandbits(64))
    while not result.done:
        situation = locate(result.observation["info_state"])
        [action] = rng.choices(ACTIONS, policy.probabilities(situation))
        moves.append((situation, action))
        result = await env.step({"action_id": action})
    return Episode(moves, result.reward)  # Catch pays only at the end: 1 or -1


async def train(url: str, seed: int) -> None:
    policy, seeds = Policy(), random.Random(seed)
    envs = [GenericEnvClient(url) for _ in range(SOCKETS)]
    async with AsyncExitStack() as stack:
        for env in envs:
            await stack.enter_async_context(env)
        for n in range(1, BATCHES + 1):
            batch = await asyncio.gather(*(play(e, policy, seeds.getrandbits(64)) for e in envs))
            policy.learn(batch)
            print(f"batch {n:2}  mean reward {fmean(episode.reward for episode in batch):+.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:8000", help="base URL of catch")
    parser.add_argument("--seed", type=int, default=1, help="the same seed gives the same run")
    args = parser.parse_args()
    asyncio.run(train(args.url, args.seed))
