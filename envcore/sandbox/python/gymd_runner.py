"""Runs an episode's code, step by step, inside its confined process.

Messages are lines of JSON. The server sends {code, seed?, tools?}. The runner sends any number
of {tool, arguments}, each answered by {value} or {error}, and then {exit_code, error, ...}.
A model's code shares this process and can forge any of it, so the server trusts none of it.
"""

from __future__ import annotations

import _thread
import ast
import builtins
import contextlib
import errno
import io
import json
import linecache
import mmap
import os
import random
import signal
import sys
import traceback
import types
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

CHANNEL = 3
MAX_VALUE = 1 << 20  # characters of JSON in a result, or in a tool call's arguments
MAX_REPORT = 16 << 10
RESERVE = 4 << 20  # address space that is given up to report a MemoryError
OWN_CODE = "<step "
UNSET = object()
T = TypeVar("T")

# These keep working if the code patches the json module.
decode, encode = json.JSONDecoder().decode, json.JSONEncoder(separators=(",", ":")).encode


class ToolError(Exception):
    """A tool call failed. error_type is invalid_args, execution_error, timeout, and so on."""

    __module__ = "builtins"

    def __init__(self, message: str, error_type: str = "execution_error") -> None:
        super().__init__(message)
        self.error_type = error_type


def plain(value: Any) -> Any:
    """Converts what JSON lacks and a model would expect to work."""
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):  # numpy
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} has no JSON form")


encode_value = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=plain).encode
digit_limit_lock = _thread.RLock()


def with_long_integers(convert: Callable[[Any], T], value: Any) -> T:
    """Lifts Python's limit on an integer's digits, but only for a conversion that fails with it."""
    try:
        return convert(value)
    except ValueError as error:
        if "set_int_max_str_digits" not in str(error):
            raise
    with digit_limit_lock:
        limit = sys.get_int_max_str_digits()
        try:
            sys.set_int_max_str_digits(MAX_VALUE)
            return convert(value)
        finally:
            sys.set_int_max_str_digits(limit)


class Channel:
    def __init__(self) -> None:
        self.lines = open(CHANNEL, "rb", buffering=4096, closefd=False)  # noqa: SIM115
        self.lock = _thread.allocate_lock()  # threads may call tools too
        self.calls = 0

    def exchange(self, message: dict[str, Any] | None) -> dict[str, Any]:
        """Skips replies to calls that an exception, such as from an alarm, has abandoned."""
        with self.lock:
            call = None
            if message and "tool" in message:
                self.calls = call = message["call"] = self.calls + 1
            data = encode(message).encode() + b"\n" if message else b""
            while data:
                data = data[os.write(CHANNEL, data) :]
            while True:
                reply: dict[str, Any] = with_long_integers(decode, self.lines.readline().decode())
                if reply.get("call") == call:
                    return reply


def tool_functions(channel: Channel, tools: list[dict[str, Any]]) -> dict[str, Any]:
    def call_tool(name: str, /, **arguments: Any) -> Any:
        """Calls a tool by the name that list_tools gives."""
        text = with_long_integers(encode_value, arguments)
        if len(text) > MAX_VALUE:
            raise ValueError(f"the arguments are over {MAX_VALUE} bytes of JSON")
        reply = channel.exchange({"tool": str(name), "arguments": text})
        if "error" in reply:
            raise ToolError(f"{name}: {reply['error']['message']}", reply["error"]["error_type"])
        return reply["value"]

    def list_tools() -> list[dict[str, Any]]:
        """Returns the name, description, input_schema and stub of each tool."""
        return [
            {key: t[key] for key in ("name", "description", "input_schema", "stub")} for t in tools
        ]

    def function_for(tool: dict[str, Any]) -> Callable[..., Any]:
        name, fields = tool["identifier"], tool["parameters"]
        renamed = {parameter["identifier"]: parameter["field"] for parameter in fields}

        def function(*args: Any, **kwargs: Any) -> Any:
            if len(args) > len(fields):
                raise TypeError(
                    f"{name}() takes {len(fields)} arguments but {len(args)} were given"
                )
            arguments = {fields[i]["field"]: value for i, value in enumerate(args)}
            for keyword, value in kwargs.items():
                field = renamed.get(keyword, keyword)
                if field in arguments:
                    raise TypeError(f"{name}() got multiple values for argument '{keyword}'")
                arguments[field] = value
            return call_tool(tool["name"], **arguments)

        function.__name__ = function.__qualname__ = name
        function.__doc__ = tool["stub"]
        return function

    functions = {tool["identifier"]: function_for(tool) for tool in tools}
    return {**functions, "call_tool": call_tool, "list_tools": list_tools, "ToolError": ToolError}


def compile_cell(code: str, filename: str) -> tuple[types.CodeType, types.CodeType | None]:
    """Compiles code as a notebook does: its statements, and apart from them a last expression."""
    tree = ast.parse(code, filename)
    last = tree.body[-1] if tree.body else None
    shown = None
    if isinstance(last, ast.Expr):
        tree.body.pop()
        shown = compile(ast.Expression(last.value), filename, "eval", dont_inherit=True)
    return compile(tree, filename, "exec", dont_inherit=True), shown


class Sources:
    """Keeps a step's text for tracebacks, but only while a function that it defined lives."""

    def __init__(self) -> None:
        self.functions: dict[str, set[weakref.ref[types.CodeType]]] = {}
        self.unused: list[str] = []

    def add(self, code: str, filename: str) -> None:
        while self.unused:
            name = self.unused.pop()
            if not self.functions.get(name):
                self.functions.pop(name, None)
                linecache.cache.pop(name, None)
        self.unused.append(filename)
        lines = [line + "\n" for line in code.split("\n")]
        linecache.cache[filename] = (len(code), None, lines, filename)

    def keep_for(self, compiled: types.CodeType) -> None:
        filename = compiled.co_filename

        def forget(function: weakref.ref[types.CodeType]) -> None:
            self.functions.get(filename, set()).discard(function)
            self.unused.append(filename)

        for inner in compiled.co_consts:
            if isinstance(inner, types.CodeType):
                self.functions.setdefault(filename, set()).add(weakref.ref(inner, forget))
                self.keep_for(inner)


def is_malformed(code: str) -> bool:
    """Compiles code again, as a lack of memory can make the compiler raise nearly anything."""
    try:
        compile_cell(code, OWN_CODE)
    except Exception as error:
        return isinstance(error, (SyntaxError, ValueError, RecursionError))
    return False


def explain(error: BaseException) -> dict[str, Any]:
    """Describes an exception with the frames of the model's own code, and no others."""
    report = traceback.TracebackException.from_exception(error)
    own = (OWN_CODE, os.environ.get("TMPDIR", OWN_CODE))  # it may have written modules too
    chain: list[Any] = [report]
    while chain:
        if (link := chain.pop()) is not None:
            link.stack[:] = [frame for frame in link.stack if frame.filename.startswith(own)]
            chain += [link.__cause__, link.__context__, *(getattr(link, "exceptions", None) or [])]
    text, hint = "".join(report.format()), hint_for(error)
    if len(text) > MAX_REPORT:
        text = text[: MAX_REPORT // 2] + "\n[...]\n" + text[-MAX_REPORT // 2 :]
    summary = next(
        (line for line in report.format_exception_only() if not line.startswith(" ")), ""
    )
    return {
        "exit_code": 1,
        "error": summary.strip()[:1000],
        "report": text + (hint and hint + "\n"),
    }


def hint_for(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "The code passed its memory limit. Variables are kept."
    if isinstance(error, OSError) and error.errno in (errno.EFBIG, errno.ENOSPC):
        return "The code passed its limit on output or files. Variables are kept."
    refused = isinstance(error, OSError) and error.errno in (errno.EPERM, errno.EACCES, errno.EROFS)
    if refused or type(error).__name__ in ("URLError", "gaierror"):
        return "The sandbox has no network or subprocesses, and limits what can be done with files."
    return ""


def explain_exit(code: object) -> dict[str, Any]:
    status = 0 if code is None else code % 256 if isinstance(code, int) else 1
    text = f"SystemExit: the code called sys.exit({code!r:.200}). Variables are kept."
    return {"exit_code": status, "error": text if status else "", "report": text + "\n"}


def encode_result(value: object) -> str:
    try:
        text = with_long_integers(encode_value, value)
    except (TypeError, ValueError, RecursionError):
        text = encode(with_long_integers(repr, value))
    if len(text) > MAX_VALUE:
        raise ValueError(f"result is over {MAX_VALUE} bytes of JSON")
    return text


def no_input(*_: object) -> str:
    raise EOFError(
        "input() has nobody to ask here: put the values in the code. Variables are kept."
    )


class NoInput(io.TextIOBase):
    read = readline = no_input  # type: ignore[assignment]


def mentions_result(code: str) -> bool:
    nodes = ast.walk(ast.parse(code)) if "result" in code else iter(())
    return any(isinstance(node, ast.Name) and node.id == "result" for node in nodes)


class Runner:
    """Made once in the warm parent, since every page that an episode writes to costs it a copy."""

    def __init__(self) -> None:
        _thread.stack_size(2 << 20)  # stacks count toward the memory limit
        builtins.input = no_input
        sys.argv = [""]
        self.streams = NoInput(), sys.stdout, sys.stderr
        self.reserve = mmap.mmap(-1, RESERVE, flags=mmap.MAP_PRIVATE)
        self.channel = Channel()
        self.sources = Sources()
        self.functions: dict[str, Any] = {}
        self.main = types.ModuleType("__main__")
        for code in ("x = [1]\nx.sort()", "1 / 0", "(") * 10:  # lets Python specialise this code
            self.step(code, 0, {})

    def serve(self, scratch: str) -> None:
        os.environ["HOME"] = os.environ["TMPDIR"] = scratch
        sys.path.append(scratch)
        sys.modules["__main__"] = self.main
        outcome, number = None, 0
        while True:
            request = self.channel.exchange(outcome)
            if "seed" in request:
                random.seed(request["seed"])
            if "tools" in request:
                self.functions = tool_functions(self.channel, request["tools"])
                self.main.__dict__.update(self.functions)
            number += 1
            outcome = self.step(request["code"], number, self.main.__dict__)
            signal.alarm(0)

    def step(self, code: str, number: int, variables: dict[str, Any]) -> dict[str, Any]:
        statements = None
        sys.stdin, sys.stdout, sys.stderr = self.streams  # earlier code may have redirected them
        try:
            before = variables.get("result", UNSET)
            filename = f"{OWN_CODE}{number}>"
            self.sources.add(code, filename)
            statements, shown = compile_cell(code, filename)
            for compiled in filter(None, (statements, shown)):
                self.sources.keep_for(compiled)
            exec(statements, variables)
            if shown is not None and (value := eval(shown, variables)) is not None:
                sys.stdout.write(repr(value) + "\n")
            after = variables.get("result", UNSET)
            changed = after is not before
            if self.functions and after is not UNSET and (changed or mentions_result(code)):
                return {"exit_code": 0, "result": encode_result(after)}
            return {"exit_code": 0}
        except SystemExit as error:
            return explain_exit(error.code)
        except BaseException as error:
            self.reserve.close()
            outcome = {**explain(error), "syntax_error": statements is None and is_malformed(code)}
        with contextlib.suppress(OSError):  # the code may still hold all the memory
            self.reserve = mmap.mmap(-1, RESERVE, flags=mmap.MAP_PRIVATE)
        return outcome
