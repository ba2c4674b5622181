"""Seeds the random numbers that an environment draws."""

from __future__ import annotations

import gc
import random
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

imported: list[Any] = []  # gc lists no object of the warm parent's, once they are frozen
salted: list[tuple[Any, str]] = []  # those but the global streams, with what tells each apart


def note_imported() -> None:
    """Finds the import's generators. Every session starts with the same copy of each.

    One that was made without a seed has only its name in common with the next import's.
    """
    imported[:], wrappers = generators(), numpy_wrappers()
    names: dict[int, list[str]] = {id(each): [] for each in imported}
    for name, value in module_and_class_variables():
        bits = value._bit_generator if issubclass(type(value), wrappers) else value
        if id(bits) in names:
            names[id(bits)].append(name)
    for each in imported:
        if {"random._inst", "numpy.random.mtrand._rand"}.isdisjoint(names[id(each)]):
            salted.append((each, min(names[id(each)], default="") or peek(each)))


def numpy_wrappers() -> tuple[type, ...]:
    numpy = sys.modules.get("numpy.random")
    return (numpy.Generator, numpy.RandomState) if numpy else ()


def module_and_class_variables() -> Iterator[tuple[str, Any]]:
    for module_name, module in list(sys.modules.items()):
        if not issubclass(type(module), ModuleType):
            continue
        variables = object.__getattribute__(module, "__dict__")  # vars would load a lazy module
        for name, value in list(variables.items()):
            yield f"{module_name}.{name}", value
            if issubclass(type(value), type) and vars(value).get("__module__") == module_name:
                yield from ((f"{module_name}.{name}.{k}", v) for k, v in vars(value).items())


def peek(generator: Any) -> str:
    """Returns a generator's state as text."""
    own = isinstance(generator, random.Random)
    return str(random.Random.getstate(generator) if own else generator.state)


def seed_imported(seed: int) -> None:
    for generator, salt in salted:
        reseed(generator, f"{seed} {salt}")


def reseed(generator: Any, key: str) -> None:
    if isinstance(generator, random.Random):
        random.Random.seed(generator, key)
    else:
        generator.state = type(generator)(random.Random(key).getrandbits(128)).state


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
    found = [each for each in gc.get_objects() if issubclass(type(each), kinds)]
    return [each for each in found if not isinstance(each, random.SystemRandom)]


def reseed_all(seed: int) -> None:
    """Mixes the seed into each generator's own next draw, so their order does not matter."""
    for generator in generators() + imported:
        if isinstance(generator, random.Random):
            random.Random.seed(generator, f"{seed} {generator.getrandbits(64)}")
        else:
            generator.state = type(generator)([seed, int(generator.random_raw())]).state
    seed_global_streams(seed)
