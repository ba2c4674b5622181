"""Parses code that may be a whole program or only a function's body."""

from __future__ import annotations

import ast
import contextlib
import types


def is_python(code: str) -> bool:
    try:
        parse_code(code)
    except (SyntaxError, ValueError):
        return False
    return True


def is_body(code: str) -> bool:
    """A body is Python that can't stand alone: it returns."""
    if not is_python(code):
        return False
    first, rest = parse_code(code)
    try:
        compile_module(first + rest)
    except SyntaxError:
        return True
    return False


def parse_code(code: str) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """Returns the statements at the first indentation, and those that follow at the margin."""
    try:
        return ast.parse(code, "<solution>").body, []
    except SyntaxError as error:
        refusal = error
    for opening in ("if 1:\n", "if 1:\n    "):  # trimming a body takes its first line's indent
        with contextlib.suppress(SyntaxError):
            first, *after = ast.parse(opening + code).body
            assert isinstance(first, ast.If)
            return first.body, after
    raise refusal


def compile_module(statements: list[ast.stmt]) -> types.CodeType:
    return compile(ast.Module(statements, []), "<solution>", "exec", dont_inherit=True)
