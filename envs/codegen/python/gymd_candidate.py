"""Answers the server's requests with a solution. It shares that process, so it is not trusted.

A request is module.function, a space and the text to call it with. An answer is "=" and its result,
or "!" and an exception. The start of a long result goes ahead in parts, each after a "+".
"""

from __future__ import annotations

import json
import random
import sys
import types
from collections.abc import Callable
from typing import Any

import gymd_literal
import gymd_plain
import gymd_solution

PART = 1 << 16

module = types.ModuleType("solution")
entry_point = ""


def serve(ask: Callable[[str], str]) -> None:
    request = ask("")
    while request:
        verb, _, text = request.partition(" ")
        home, _, name = verb.partition(".")
        try:
            mark, answer = "=", getattr(sys.modules[home], name)(text)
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
    sys.modules["solution"] = module
    if not prompt and (code := compile_if_bare(reply)):
        exec(code, vars(module))
    else:
        gymd_solution.Solution(prompt, entry_point, reply).run(module)
    return ""


def compile_if_bare(reply: str) -> types.CodeType | None:
    try:
        return compile(reply, "<solution>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return None


def function(name: str) -> Any:  # noqa: ANN401
    if name not in vars(module):
        raise NameError(f"the solution does not define {name}")
    return vars(module)[name]


def call_plain(text: str) -> str:
    name, args, kwargs = gymd_plain.decode(text, vars(module))
    return gymd_plain.encode(function(name)(*args, **kwargs), {})


def call_literal(arguments: str) -> str:
    return gymd_literal.to_literal(eval("f" + arguments, {"f": function(entry_point)}))
