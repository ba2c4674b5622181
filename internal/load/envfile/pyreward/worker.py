"""Calls one reward function again and again, for gymd.

Requests come on descriptor 3 and replies go to 4, as lines of JSON, so the function may print.
The first request has the source, and its reply has the function's parameters.
"""

from __future__ import annotations

import base64
import functools
import inspect
import json
import math
import os
import queue
import signal
import sys
import threading
import traceback
import types
from collections.abc import Awaitable, Callable

REQUESTS, REPLIES = 3, 4


def listen(requests: queue.SimpleQueue[bytes]) -> None:
    """Ends the whole process group once gymd is gone, even if the function hangs."""
    with open(REQUESTS, "rb") as lines:
        for line in lines:
            requests.put(line)
    os.killpg(0, signal.SIGKILL)


def load(path: str, source: bytes, name: str) -> Callable[..., object]:
    module = types.ModuleType("gymd_reward_function")
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.path.insert(0, os.path.dirname(path))
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    function: Callable[..., object] | None = vars(module).get(name)
    if not callable(function):
        raise NameError(f"there is no function {name}")
    return function


def describe(function: Callable[..., object]) -> dict[str, object]:
    names, required, takes_any = [], [], False
    for p in inspect.signature(function).parameters.values():
        if p.kind in (p.POSITIONAL_ONLY, p.VAR_POSITIONAL):
            raise TypeError(f"the parameter {p.name} can't be given by name")
        if p.kind == p.VAR_KEYWORD:
            takes_any = True
            continue
        names.append(p.name)
        if p.default is p.empty:
            required.append(p.name)
    return {"names": names, "required": required, "takes_any": takes_any}


@functools.cache
def coroutine_runner() -> Callable[[Awaitable[object]], object]:
    """Every coroutine runs on one loop, to which a client that the module keeps is bound."""
    import asyncio  # slow to import, and seldom needed

    return asyncio.new_event_loop().run_until_complete


def integer(digits: str) -> float:
    """int refuses thousands of digits, which would let a policy void its episode."""
    return int(digits) if len(digits) <= 4000 else float(digits)


def as_reply(result: object) -> dict[str, object]:
    if inspect.isawaitable(result):
        result = coroutine_runner()(result)
    if isinstance(result, (str, bytes)) or not hasattr(result, "__float__"):
        return {"bad": f"a {type(result).__name__}"}
    value = float(result)
    return {"value": value} if math.isfinite(value) else {"bad": repr(value)}


def explain(error: BaseException, path: str) -> dict[str, object]:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
    where = f"line {lines[-1]}: " if lines else ""
    text = f"{where}{type(error).__name__}: {error}"
    return {"error": text.encode(errors="replace").decode()}


def main() -> None:
    os.set_inheritable(REQUESTS, False)
    os.set_inheritable(REPLIES, False)
    worker = os.getpid()  # a fork's reply would put every later one with the wrong call
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=listen, args=(requests,), daemon=True).start()
    with open(REPLIES, "w", encoding="ascii") as replies:
        setup, call = json.loads(requests.get()), None
        while True:
            try:
                if call is None:
                    source = base64.b64decode(setup["source"])
                    function = load(setup["path"], source, setup["function"])
                    reply, call = describe(function), function
                else:
                    reply = as_reply(call(**json.loads(requests.get(), parse_int=integer)))
            except BaseException as error:  # sys.exit too is the function's failure
                if os.getpid() != worker:
                    raise
                reply = explain(error, setup["path"])
            if os.getpid() != worker:
                return
            print(json.dumps(reply), file=replies, flush=True)
            if call is None:
                return


main()
