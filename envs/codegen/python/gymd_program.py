"""Runs a solution as a program, on real descriptors 0 and 1, as the python command would."""

from __future__ import annotations

import _thread
import atexit
import builtins
import contextlib
import gc
import io
import json
import os
import random
import resource
import sys
import types
from typing import Any, NoReturn

import gymd_apps
from gymd_solution import Solution

NULL = os.open(os.devnull, os.O_RDWR)
RECURSION_LIMIT = 1010  # Python's default, and the frames below the program
STACK_BYTES = 8 << 20
set_stack_size = _thread.stack_size

solution: Solution
clean_builtins: dict[str, Any]
forced_exits: list[int] = []


def load(text: str) -> str:
    global solution, clean_builtins
    solution = Solution(*json.loads(text))
    if solution.is_empty:
        raise ValueError("there is no code")
    vars(builtins).update(input=read_line, open=open_file)
    clean_builtins = dict(vars(builtins))
    # These stand in for what the sandbox would refuse, or would end the grading for.
    vars(os)["_exit"] = exit_at_once
    vars(resource)["setrlimit"] = lambda *_: None
    for name in {"_thread", "threading"} & sys.modules.keys():
        vars(sys.modules[name])["stack_size"] = stack_size
    return ""


def run(stdin: str) -> str:
    """Returns what the program writes, and raises unless its exit status is 0."""
    source, output = unnamed_file(stdin.encode()), unnamed_file(b"")
    for target, descriptor in enumerate((source, output, NULL)):
        os.dup2(descriptor, target)
    reset()
    main = types.ModuleType("__main__")
    main.__file__ = "solution.py"
    try:
        try:
            solution.run(main)
        except SystemExit as exited:
            if exited.code not in (None, 0):
                raise
        finally:
            shut_down(main)
        if any(forced_exits[:1]):
            raise SystemExit(forced_exits[0])
        return os.pread(output, os.fstat(output).st_size, 0).decode(errors="replace")
    finally:
        os.close(source)
        os.close(output)


def unnamed_file(content: bytes) -> int:
    descriptor = os.open(".stream", os.O_RDWR | os.O_CREAT | os.O_EXCL)
    os.unlink(".stream")
    if os.pwrite(descriptor, content, 0) < len(content):
        raise OSError("the input is larger than --code-scratch")
    return descriptor


def reset() -> None:
    """Undoes what programs commonly change, since a process may run many tests."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        mode = "w" if descriptor else "r"
        stream = open(descriptor, mode, encoding="utf-8", newline="\n", closefd=False)  # noqa: SIM115
        vars(sys).update({name: stream, f"__{name}__": stream})
    sys.setrecursionlimit(RECURSION_LIMIT)
    set_stack_size(STACK_BYTES)
    gymd_apps.allow_huge_integers()
    random.seed("candidate")
    forced_exits.clear()
    if decimal := sys.modules.get("decimal"):
        decimal.setcontext(decimal.Context())


def shut_down(main: types.ModuleType) -> None:
    """Does what Python does when a program ends, as output may still be on its way."""
    if threading := sys.modules.get("threading"):
        own = threading.current_thread()
        while running := [t for t in threading.enumerate() if not t.daemon and t is not own]:
            running[0].join()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.__stdout__):
        with contextlib.suppress(ValueError, AttributeError):  # it is closed or replaced
            stream.flush()  # type: ignore[union-attr]
    vars(main).clear()
    vars(builtins).update(clean_builtins)
    vars(sys).update(stdin=None, stdout=None, stderr=None)
    gc.collect()  # a file of the program's own is flushed, and closes its descriptor
    for descriptor in range(3):
        os.dup2(NULL, descriptor)


def read_line(prompt: object = "") -> str:
    if prompt != "":
        sys.stdout.write(str(prompt))
    line: str = sys.stdin.readline()
    if not line:
        raise EOFError("EOF when reading a line")
    return line.removesuffix("\n")


def open_file(file: Any, *args: Any, **kwargs: Any) -> Any:  # noqa: ANN401
    if file in ("/dev/stdin", "/dev/stdout"):
        file = os.dup(0 if file == "/dev/stdin" else 1)
    return io.open(file, *args, **kwargs)  # noqa: UP020


def exit_at_once(status: int) -> NoReturn:
    forced_exits.append(status)
    os.dup2(NULL, 1)
    raise SystemExit


def stack_size(size: int = 0) -> int:
    """Programs ask for huge stacks that they never touch, but the memory limit counts them."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return set_stack_size(min(size or STACK_BYTES, limit // 4) if limit > 0 else size)
