"""Gymnasium's Env and VectorEnv for a served environment. Needs the extra gymnasium."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate
from numpy.typing import NDArray

from gymd._errors import BatchError, ServerError
from gymd._messages import Json, Result
from gymd._original import Original, frame_of
from gymd._spaces import Space, Translator, fetch_schemas
from gymd._sync import connect, connect_vector

__all__ = ["Env", "VectorEnv"]

Array = NDArray[Any]


def _seeded(options: Json, seed: int | None, generator: np.random.Generator) -> Json:
    """With no seed, draw one, so that the episodes after a seeded reset repeat too."""
    return {"seed": int(generator.integers(2**53)) if seed is None else seed, **options}


def _translator(
    schemas: Json, example: Json, fields: str | Sequence[str] | None, action_space: Space | None
) -> Original | Translator:
    if not Original.fits(schemas):
        return Translator(schemas, example, fields, action_space)
    if fields is not None or action_space is not None:
        raise ValueError("a Gymnasium environment has its own spaces: use a wrapper to change them")
    return Original(schemas)


def _render_options(render_mode: str | None) -> Json:
    if render_mode not in (None, "rgb_array"):
        raise ValueError(f"render_mode must be None or 'rgb_array', not {render_mode!r}")
    return {"render": True} if render_mode else {}


def _outcome(result: Result) -> tuple[float, bool, bool]:
    terminated = result.done and (not result.truncated or result.metadata.get("terminated") is True)
    return float(result.reward or 0), terminated, result.truncated


class Env(gymnasium.Env[Any, Any]):
    """One session. It is reset once at the start, to learn the lengths of its arrays.

    fields picks the observation's fields, action_space replaces the inferred space, options
    go with every reset, and the other arguments are those of gymd.connect. A hosted
    Gymnasium environment keeps its own spaces and infos, and can have render_mode "rgb_array".
    """

    metadata: Json = {"render_modes": ["rgb_array"]}  # noqa: RUF012 (as Gymnasium declares it)

    def __init__(
        self,
        url: str,
        *,
        fields: str | Sequence[str] | None = None,
        action_space: Space | None = None,
        options: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        **connection: Any,
    ) -> None:
        self.render_mode = render_mode
        self._options = _render_options(render_mode) | dict(options or {})
        self._latest: Result | None = None
        with ExitStack() as on_failure:
            self._client = on_failure.enter_context(connect(url, **connection))
            example = self._client.reset(**{"seed": 0, **self._options}).observation
            schemas = fetch_schemas(self._client._endpoint)
            self._translator = _translator(schemas, example, fields, action_space)
            on_failure.pop_all()
        self.observation_space = self._translator.observation_space
        self.action_space = self._translator.action_space

    def reset(self, *, seed: int | None = None, options: Json | None = None) -> tuple[Any, Json]:
        super().reset(seed=seed)
        options = self._options | (options or {})
        result = self._client.reset(**_seeded(options, seed, self.np_random))
        self._latest = result
        return self._translator.observation(result), self._translator.info(result)

    def step(self, action: object) -> tuple[Any, float, bool, bool, Json]:
        if self._latest is None:
            raise ResetNeeded("call reset before step")
        result = self._latest = self._client.step(self._translator.action(action))
        return (
            self._translator.observation(result),
            *_outcome(result),
            self._translator.info(result),
        )

    def render(self) -> Any:  # noqa: ANN401
        if self._latest is None:
            raise ResetNeeded("call reset before render")
        return frame_of(self._latest) if self.render_mode else None

    def close(self) -> None:
        self._client.close()


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, Array]):
    """num_envs sessions in a batch, with next-step autoreset. The arguments are those of Env.

    After a BatchError the other sessions have moved on, and the next step resets any that
    had a fault.
    """

    def __init__(
        self,
        url: str,
        num_envs: int,
        *,
        fields: str | Sequence[str] | None = None,
        action_space: Space | None = None,
        options: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        **connection: Any,
    ) -> None:
        self.render_mode = render_mode
        self._options = _render_options(render_mode) | dict(options or {})
        with ExitStack() as on_failure:
            self._client = on_failure.enter_context(connect_vector(url, num_envs, **connection))
            example = self._client.reset([{"seed": 0, **self._options}], only=[0])[0].observation
            schemas = fetch_schemas(self._client._endpoint)
            self._translator = _translator(schemas, example, fields, action_space)
            on_failure.pop_all()
        self.num_envs = num_envs
        self.metadata = {**Env.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space = self._translator.observation_space
        self.single_action_space = self._translator.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._generators = [np_random()[0] for _ in range(num_envs)]
        self._latest: dict[int, Result] = {}
        self._over: set[int] = set()

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Json | None = None
    ) -> tuple[Any, Json]:
        """An int seeds session i with seed + i. The option reset_mask picks the sessions."""
        options = self._options | (options or {})
        mask = options.pop("reset_mask", [True] * self.num_envs)
        seeds: Sequence[int | None] = [None] * self.num_envs
        if isinstance(seed, int):
            super().reset(seed=seed)
            seeds = range(seed, seed + self.num_envs)
        elif seed is not None:
            seeds = seed
        if not len(seeds) == len(mask) == self.num_envs:
            raise ValueError(f"seed and reset_mask must each have {self.num_envs} items")
        if len(self._latest) < self.num_envs and not all(mask):
            raise ResetNeeded("reset all sessions before you use reset_mask")
        chosen = [i for i in range(self.num_envs) if mask[i]]
        for i in chosen:
            if seeds[i] is not None:
                self._generators[i] = np_random(seeds[i])[0]
        self._advance(resets={i: _seeded(options, seeds[i], self._generators[i]) for i in chosen})
        return self._observations(), self._infos(chosen)

    def step(self, actions: object) -> tuple[Any, Array, Array, Array, Json]:
        if len(self._latest) < self.num_envs:
            raise ResetNeeded("call reset before step")
        everyone = range(self.num_envs)
        samples = zip(everyone, iterate(self.action_space, actions), strict=True)
        steps = {i: self._translator.action(sample) for i, sample in samples if i not in self._over}
        resets = {i: _seeded(self._options, None, self._generators[i]) for i in self._over}
        self._advance(resets, steps)
        outcomes = [
            _outcome(self._latest[i]) if i in steps else (0.0, False, False) for i in everyone
        ]
        rewards, terminated, truncated = map(np.array, zip(*outcomes, strict=True))
        return self._observations(), rewards, terminated, truncated, self._infos(everyone)

    def render(self) -> tuple[Any, ...] | None:
        if len(self._latest) < self.num_envs:
            raise ResetNeeded("call reset before render")
        latest = (self._latest[i] for i in range(self.num_envs))
        return tuple(map(frame_of, latest)) if self.render_mode else None

    def close_extras(self, **kwargs: Any) -> None:
        self._client.close()

    def _advance(self, resets: dict[int, Json], steps: dict[int, Json] | None = None) -> None:
        results: dict[int, Result] = {}
        errors: dict[int, ServerError] = {}

        def send(method: Callable[..., list[Result]], items: dict[int, Json]) -> None:
            try:
                replies = method(list(items.values()), only=list(items))
                results.update(zip(items, replies, strict=True))
            except BatchError as partial:
                results.update(partial.results)
                errors.update(partial.errors)

        if steps:  # first, since an action that can't be sent must leave everything as it was
            send(self._client.step, steps)
        if resets:
            send(self._client.reset, resets)
        self._latest.update(results)
        self._over.difference_update(results)
        self._over.update(i for i, result in results.items() if result.done)
        self._over.update(i for i, e in errors.items() if e.fault or e.reason == "episode_done")
        if errors:
            raise BatchError(results, errors)

    def _observations(self) -> object:
        space = self.single_observation_space
        each = [self._translator.observation(self._latest[i]) for i in range(self.num_envs)]
        out: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, each, out)

    def _infos(self, indices: Sequence[int]) -> Json:
        infos: Json = {}
        for i in indices:
            infos = self._add_info(infos, self._translator.info(self._latest[i]), i)
        return infos
