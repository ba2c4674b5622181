"""Environments that shuffle a deck once, in their constructors, and deal a card at each reset."""

import random

import gymnasium


class Shuffled(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(1000)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, own_seed=None):
        if own_seed:
            random.seed(own_seed)
        self.deck = random.sample(range(1000), 100)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.deck.pop(), {}

    def step(self, action):
        return 0, 0.0, True, False, {}


gymnasium.register("Shuffled-v0", Shuffled)
gymnasium.register("SelfSeeded-v0", Shuffled, kwargs={"own_seed": 42})
