"""JSON of any depth, with integers of any length.

The json module refuses deep nesting, and integers past the interpreter's limit on digits, which
guards against conversions that take quadratic time. A policy can put either in a reply.
"""

import decimal
import functools
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

_SHORT_DIGITS, _SHORT_BITS = 640, 2048  # within the lowest limit that an interpreter can have
_DEFAULT_DIGIT_LIMIT = 4300
_EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX)
_PUNCTUATION = re.compile(r"[ \t\r\n]*([\[\]{},:]?)[ \t\r\n]*")


class LongInt(int):
    """An int that can be printed, whatever the interpreter's limit."""

    def __repr__(self) -> str:
        return _digits_of(self)


def _parse_int(text: str) -> int:
    """Convert by halves, which takes as long as a few multiplications of that size."""
    if len(text) <= _SHORT_DIGITS:
        return int(text)
    power_of_five = functools.cache(lambda n: 5**n)

    def convert(digits: str) -> int:
        if len(digits) <= _SHORT_DIGITS:
            return int(digits)
        half = len(digits) // 2
        high: int = convert(digits[:-half]) * power_of_five(half)
        return (high << half) + convert(digits[-half:])

    value = -convert(text[1:]) if text[0] == "-" else convert(text)
    return LongInt(value)


def _digits_of(value: int) -> str:
    power_of_two = functools.cache(lambda n: _EXACT.power(2, n))

    def convert(n: int, bits: int) -> decimal.Decimal:
        if bits <= _SHORT_BITS:
            return decimal.Decimal(n)
        half = bits // 2
        high, low = convert(n >> half, bits - half), convert(n & ((1 << half) - 1), half)
        return _EXACT.fma(high, power_of_two(half), low)

    return "-" * (value < 0) + str(convert(abs(value), value.bit_length()))


_long_decoder = json.JSONDecoder(parse_int=_parse_int)


def loads(text: str) -> object:
    """Like json.loads."""
    limit = getattr(sys, "get_int_max_str_digits", int)()  # 0 is no limit
    try:
        if 0 < limit <= _DEFAULT_DIGIT_LIMIT or len(text) <= _DEFAULT_DIGIT_LIMIT:
            with suppress(ValueError):
                return json.loads(text)
        return _long_decoder.decode(text)
    except RecursionError:
        return _load_nested(text)


def _load_nested(text: str) -> object:
    """Build the arrays and objects without recursion. Commas and colons are not checked."""
    open_items: list[list[Any]] = [[]]  # an object's are its names and values in turn
    at = 0
    while (match := _PUNCTUATION.match(text, at)) and (match[1] or match.end() < len(text)):
        mark, at = match[1], match.end()
        if not mark:
            value, at = _long_decoder.raw_decode(text, at)
            open_items[-1].append(value)
        elif mark in "[{":
            open_items.append([])
        elif mark in "]}":
            items = open_items.pop()
            if not open_items or (mark == "}" and not all(type(n) is str for n in items[::2])):
                raise ValueError("the text is not JSON")
            pairs = zip(items[::2], items[1::2], strict=True)
            open_items[-1].append(items if mark == "]" else dict(pairs))
    ((whole,),) = open_items  # or ValueError
    return whole


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # arrays and scalars of NumPy and its kin
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} can't be sent as JSON")


_compact = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=_plain)
_readable = json.JSONEncoder(ensure_ascii=False)


def encode(value: object) -> str:
    """Return compact JSON in ASCII. Raises ValueError for NaN and infinity."""
    try:
        return _compact.encode(value)
    except (ValueError, RecursionError):
        return "".join(_pieces(value, _compact))


def show(value: object) -> str:
    """Like json.dumps with ensure_ascii=False."""
    return "".join(_pieces(value, _readable))


def _pieces(root: object, encoder: json.JSONEncoder) -> Iterator[str]:
    """Encode without recursion. Each value comes with the text that goes before it."""

    def members(value: dict[Any, Any] | Sequence[Any]) -> Iterator[tuple[str, object]]:
        for i, item in enumerate(value):
            comma = encoder.item_separator if i else ""
            if isinstance(value, dict):
                name = item if isinstance(item, str) else scalar(item)
                yield comma + encoder.encode(name) + encoder.key_separator, value[item]
            else:
                yield comma, item

    def scalar(value: object) -> str:
        if isinstance(value, int) and value.bit_length() > _SHORT_BITS:
            return _digits_of(value)
        return encoder.encode(value)

    stack: list[tuple[Iterator[tuple[str, object]], str, object]] = [(iter([("", root)]), "", None)]
    within: set[int] = set()
    while stack:
        for before, original in stack[-1][0]:
            native = isinstance(original, dict | list | tuple | str | int | float | None)
            value = original if native else _plain(original)
            if not isinstance(value, dict | list | tuple):
                yield before + scalar(value)
                continue
            if id(original) in within:
                raise ValueError("a value that contains itself can't be sent as JSON")
            within.add(id(original))
            brackets = "{}" if isinstance(value, dict) else "[]"
            yield before + brackets[0]
            stack.append((members(value), brackets[1], original))
            break
        else:
            _, closing, original = stack.pop()
            within.discard(id(original))
            yield closing
