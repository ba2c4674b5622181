"""Carries plain values between the tests and the submission, as JSON.

What JSON holds exactly stands for itself. All else is an array that starts with its type's name.
Whatever text it is given, decode builds only values of the standard library and of the classes
that its caller names, so no code crosses with them.
"""

from __future__ import annotations

import collections
import json
import re
from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import Any

from gymd_literal import MAX_DEPTH, from_numpy

SEQUENCES = (list, tuple, set, frozenset, collections.deque, bytearray)
# Each of these is rebuilt from a list of its parts.
BUILDERS: dict[str, Callable[[list[Any]], object]] = {
    **{kind.__name__: kind for kind in SEQUENCES},
    "dict": lambda parts: dict(zip(parts[::2], parts[1::2])),
    "keys": lambda parts: dict.fromkeys(parts).keys(),
    "items": lambda parts: dict(parts).items(),
    "int": lambda parts: int(parts[0], 16),
    "bytes": lambda parts: bytes.fromhex(parts[0]),
    "complex": lambda parts: complex(*parts),
    "range": lambda parts: range(*parts),
    "iterator": iter,
    "match": lambda parts: re.match("(?s).*", parts[0]),
    "Decimal": lambda parts: __import__("decimal").Decimal(*parts),
    "Fraction": lambda parts: __import__("fractions").Fraction(*parts),
}


def encode(value: object, classes: Mapping[str, object]) -> str:
    """Raises unless the value is plain or of one of the classes. A subclass loses its methods."""
    return json.dumps(to_tree(value, classes, MAX_DEPTH), separators=(",", ":"))


def decode(text: str, classes: Mapping[str, object] | None) -> Any:  # noqa: ANN401
    """Raises on text that is too deep or malformed. With no classes, it builds no objects."""
    return from_tree(json.loads(text), classes, MAX_DEPTH)


def to_tree(value: object, classes: Mapping[str, object], depth: int) -> object:
    if depth < 0:
        raise ValueError("the value is nested too deeply")
    value = from_numpy(value)
    if value is None or isinstance(value, (bool, float, str)):
        return value
    if isinstance(value, int):  # Python limits the length of decimal numbers
        return value if value.bit_length() <= 64 else ["int", hex(value)]
    name, parts = take_apart(value, classes)
    return [name, *(to_tree(part, classes, depth - 1) for part in parts)]


def take_apart(value: Any, classes: Mapping[str, object]) -> tuple[str, list[object]]:  # noqa: ANN401
    name = type(value).__name__
    for kind in SEQUENCES:
        if isinstance(value, kind):
            return kind.__name__, list(value)
    if isinstance(value, dict):
        return "dict", [part for pair in value.items() for part in pair]
    if isinstance(value, bytes):
        return "bytes", [value.hex()]
    if isinstance(value, complex):
        return "complex", [value.real, value.imag]
    if isinstance(value, range):
        return "range", [value.start, value.stop, value.step]
    if isinstance(value, re.Match):
        return "match", [value[0]]
    if isinstance(value, (KeysView, ItemsView)):
        return "keys" if isinstance(value, KeysView) else "items", list(value)
    if isinstance(value, (Iterator, ValuesView)):
        return "iterator", list(value)
    if name == "Decimal":
        return name, [str(value)]
    if name == "Fraction":
        return name, [value.numerator, value.denominator]
    if classes.get(name) is type(value):
        return "object", [name, vars(value)]
    raise TypeError(f"a {name} is not a plain value")


def from_tree(tree: object, classes: Mapping[str, object] | None, depth: int) -> object:
    if depth < 0:
        raise ValueError("the value is nested too deeply")
    if tree is None or isinstance(tree, (bool, int, float, str)):
        return tree
    if not isinstance(tree, list):
        raise ValueError("the value is malformed")
    parts: list[Any] = [from_tree(part, classes, depth - 1) for part in tree[1:]]
    if tree[0] != "object" or classes is None:
        return BUILDERS[tree[0]](parts)
    name, attributes = parts
    kind = classes.get(name)
    built: object = object.__new__(kind if isinstance(kind, type) else type(name, (), {}))
    for attribute, value in attributes.items():
        object.__setattr__(built, attribute, value)
    return built
