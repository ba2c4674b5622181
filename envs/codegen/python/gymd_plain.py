"""Carries plain values between the tests and the submission, as JSON.

What JSON holds exactly stands for itself. All else is an array that starts with its type's name.
Whatever text it is given, decode builds only built-in values, so no code crosses with them.
"""

from __future__ import annotations

import json

MAX_CHARACTERS = 1 << 20
MAX_DEPTH = 100
COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}


def encode(value: object) -> str:
    """Raises unless the value is plain. A subclass is not, since it may compare as it likes."""
    return json.dumps(to_tree(value, MAX_DEPTH), separators=(",", ":"))


def decode(text: str) -> object:
    """Raises on text that is too long, too deep or malformed."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError("the value is too large")
    return from_tree(json.loads(text), MAX_DEPTH)


def to_tree(value: object, depth: int) -> object:
    if depth < 0:
        raise ValueError("the value is nested too deeply")
    if value is None or type(value) in (bool, float, str):
        return value
    if type(value) is int:  # Python limits the length of decimal numbers
        return value if value.bit_length() <= 64 else ["int", hex(value)]
    if type(value) is bytes:
        return ["bytes", value.hex()]
    if type(value) is dict:
        return ["dict", *(to_tree(part, depth - 1) for pair in value.items() for part in pair)]
    if isinstance(value, (list, tuple, set, frozenset)) and type(value) in COLLECTIONS.values():
        return [type(value).__name__, *(to_tree(item, depth - 1) for item in value)]
    raise TypeError(f"a {type(value).__name__} is not a plain value")


def from_tree(tree: object, depth: int) -> object:
    if depth < 0:
        raise ValueError("the value is nested too deeply")
    if tree is None or isinstance(tree, (bool, int, float, str)):
        return tree
    if not isinstance(tree, list):
        raise ValueError("the value is malformed")
    name, *parts = tree
    if name == "int":
        return int(parts[0], 16)
    if name == "bytes":
        return bytes.fromhex(parts[0])
    items = [from_tree(part, depth - 1) for part in parts]
    if name == "dict":
        return {items[i]: items[i + 1] for i in range(0, len(items), 2)}
    return COLLECTIONS[name](items)
