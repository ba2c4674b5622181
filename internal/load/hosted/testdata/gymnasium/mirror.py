"""A Gymnasium environment with every standard space, whose observation is the last action."""

from collections import OrderedDict
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


def every_space() -> spaces.Dict:
    pair = spaces.Dict({"at": spaces.Box(0, 1, (2,)), "name": spaces.Text(3, charset="xyz")})
    low, high = np.float32([[-np.inf, 0.1], [-1, 0]]), np.float32([[0, np.inf], [1, 0]])
    parts = OrderedDict(
        ragged=spaces.Box(low, high),
        scalar=spaces.Box(-np.inf, np.inf, (), np.float64),
        half=spaces.Box(-1, 1, (2,), np.float16),
        pixels=spaces.Box(0, 255, (2, 2, 3), np.uint8),
        flags=spaces.Box(0, 1, (3,), np.bool_),
        whole=spaces.Box(-np.inf, np.inf, (2,), np.int64),
        wide=spaces.Box(1, 2**60 + 1, (1,), np.uint64),
        discrete=spaces.Discrete(3, start=-1),
        grid=spaces.MultiDiscrete([[2, 3], [4, 5]], np.int16, start=[[0, -1], [7, 0]]),
        bits=spaces.MultiBinary(3),
        plane=spaces.MultiBinary([2, 2]),
        text=spaces.Text(4, min_length=0, charset="b]a^-\\ż"),
        tuple=spaces.Tuple([spaces.Discrete(2), spaces.Dict({7: spaces.Discrete(4)})]),
        sequence=spaces.Sequence(spaces.Discrete(5)),
        stack=spaces.Sequence(spaces.Box(0, 1, (2,)), stack=True),
        columns=spaces.Sequence(pair, stack=True),
        graph=spaces.Graph(spaces.Box(0, 1, (2,)), spaces.Discrete(3)),
        nodes=spaces.Graph(spaces.Discrete(3), None),
        either=spaces.OneOf([spaces.Discrete(2), spaces.Box(0, 1, (1,))]),
    )
    return spaces.Dict(parts)


class Mirror(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012

    def __init__(self, render_mode: "str | None" = None, length: int = 3) -> None:
        self.render_mode, self.length = render_mode, length
        self.action_space, self.observation_space = every_space(), every_space()

    def reset(self, *, seed: "int | None" = None, options: "dict | None" = None) -> tuple:
        super().reset(seed=seed)
        self.steps, self.generator = 0, self.np_random
        self.observation_space.seed(seed)
        observation = self.observation_space.sample()
        observation["scalar"] = np.array(-np.inf)
        return observation, {"options": options}

    def step(self, action: dict[str, Any]) -> tuple:
        assert action in self.action_space
        self.steps += 1
        info = {
            "secret": "for the trainer",
            "mask": np.int8([[1, 0]]),
            "nested": {"gap": float("inf"), "share": np.float32(0.1), "whole": 1.0},
            "mixed": [(1, np.bool_(True)), {2: "two"}, np.zeros((0, 2))],
        }
        return action, self.generator.random(), self.steps == self.length, False, info

    def render(self) -> np.ndarray:
        self.generator.random()  # which must not change the episode
        return np.arange(18, dtype=np.uint8).reshape(2, 3, 3) + self.steps


gymnasium.register("test/Mirror-v0", Mirror, max_episode_steps=3, disable_env_checker=True)
