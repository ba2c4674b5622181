"""Seeds the random numbers that an environment draws."""

from __future__ import annotations

import gc
import random
import sys
from collections.abc import Callable
from typing import Any

imported: list[Any] = []  # gc lists no object of the warm parent's, once they are frozen


def seed_global_streams(seed: int) -> None:
    random.seed(seed)
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed(seed if seed < 2**32 else divmod(seed, 2**32))


def global_states() -> set[object]:
    """Returns a value for each global stream, which changes with every draw."""
    states: set[object] = {hash(random.getstate()[1])}
    if numpy := sys.modules.get("numpy.random"):
        _, key, position, *_ = numpy.get_state()
        states.add(hash((key.tobytes(), position)))
    return states


def save_global_streams() -> Callable[[], None]:
    """Returns a function that puts them back."""
    numpy = sys.modules.get("numpy.random")
    own, numpys = random.getstate(), numpy and numpy.get_state()

    def restore() -> None:
        random.setstate(own)
        if numpy:
            numpy.set_state(numpys)

    return restore


def generators() -> list[Any]:
    """Returns every random.Random, and what is behind each of numpy's generators."""
    kinds = (random.Random, getattr(sys.modules.get("numpy.random"), "BitGenerator", random.Random))
    return [each for each in gc.get_objects() if issubclass(type(each), kinds)]


def reseed_all(seed: int) -> None:
    """Mixes the seed into each generator's own next draw, so their order does not matter."""
    for generator in generators() + imported:
        if isinstance(generator, random.SystemRandom):
            continue
        if isinstance(generator, random.Random):
            random.Random.seed(generator, f"{seed} {generator.getrandbits(64)}")
        else:
            generator.state = type(generator)([seed, int(generator.random_raw())]).state
    seed_global_streams(seed)
