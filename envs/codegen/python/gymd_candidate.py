"""Answers the server's requests with a solution. It shares that code's process, so it isn't trusted.

A request is a verb, a space and a text. An answer is "=" and a text, or "!" and an exception.
The start of a long text goes ahead in parts, each after a "+".
"""

from __future__ import annotations

import builtins
import json
import random
import sys
import types
from collections.abc import Callable
from typing import Any

import gymd_plain
from gymd_solution import Solution

PART = 1 << 16
# LeetCode and APPS's own harness import such names for a solution. Later modules win.
PRELUDE = "typing string re random math itertools heapq functools collections bisect"

module = types.ModuleType("solution")
entry_point = ""


def serve(ask: Callable[[str], str], verbs: dict[str, Callable[[str], str]]) -> None:
    request = ask("")
    while request:
        verb, _, text = request.partition(" ")
        try:
            mark, answer = "=", verbs[verb](text)
        except BaseException as error:
            described = f"{type(error).__name__}: {error}"[:200]
            mark, answer = "!", described.encode(errors="replace").decode()
        last = len(answer) // PART * PART
        for start in range(0, last, PART):
            ask("+" + answer[start : start + PART])
        request = ask(mark + answer[last:])


def load(text: str) -> str:
    global entry_point
    prompt, entry_point, reply = json.loads(text)
    random.seed("candidate")
    Solution(prompt, entry_point, reply).run(module)
    return ""


def load_with_prelude(text: str) -> str:
    modules = [*PRELUDE.split(), "operator", "sys", "time"]
    for name in PRELUDE.split():
        exec(f"from {name} import *", vars(module))
    for name in vars(builtins).keys() - {"__name__"}:  # such as math's pow
        vars(module).pop(name, None)
    vars(module).update({name: __import__(name) for name in modules})
    vars(module).pop(json.loads(text)[1], None)  # math's gcd is no solution
    allow_huge_integers()
    return load(text)


def allow_huge_integers() -> None:
    """Contest problems are older than Python's limit on the digits of a number."""
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)


def function(name: str) -> Any:  # noqa: ANN401
    if name not in vars(module):
        raise NameError(f"the solution does not define {name}")
    return vars(module)[name]


def call_plain(text: str) -> str:
    name, args, kwargs = gymd_plain.decode(text, vars(module))
    return gymd_plain.encode(function(name)(*args, **kwargs), {})


def call_literal(arguments: str) -> str:
    return gymd_plain.to_literal(eval("f" + arguments, {"f": function(entry_point)}))


def call_json(text: str) -> str:
    args = json.loads(text)
    if not isinstance(args, list):
        args = [args]
    # JSON has made text of the keys, and APPS's harness undoes that for the first argument.
    if args and isinstance(args[0], dict) and all(is_integer(key) for key in args[0]):
        args[0] = {int(key): value for key, value in args[0].items()}
    is_method = hasattr(vars(module).get("Solution"), entry_point)
    solve = getattr(module.Solution(), entry_point) if is_method else function(entry_point)
    return json.dumps(solve(*args), default=to_json)


def is_integer(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and str(int(text)) == text


def to_json(value: object) -> object:
    if (simple := gymd_plain.from_numpy(value)) is not value:
        return simple
    if type(value).__name__ in ("Decimal", "Fraction"):
        number: Any = value
        return int(number) if number == int(number) else float(number)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


VERBS = {
    verb.__name__: verb for verb in (load, load_with_prelude, call_plain, call_literal, call_json)
}
