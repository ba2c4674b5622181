"""Completes a task's prompt with a solution: a whole function, a body, or either in a fence."""

from __future__ import annotations

import ast
import contextlib
import re
import sys
import types

FENCED = re.compile(r"^[ \t]*```+[ \t]*(\w*)[^\n`]*\n(.*?)(?:```+[ \t]*$|\Z)", re.M | re.S)
PYTHON_LABELS = ("", "py", "python", "python3")


def load(prompt: str, entry_point: str, solution: str) -> types.ModuleType:
    """Runs the prompt and the solution as one module, which is not __main__."""
    given = parse_prompt(prompt)
    body, after = parse_solution(solution.replace("\r\n", "\n"), entry_point)
    if is_whole(body + after, entry_point):
        after = body + after
    else:
        functions = {node.name: node for node in given if isinstance(node, ast.FunctionDef)}
        functions[entry_point].body += body
    module = sys.modules["solution"] = types.ModuleType("solution")
    for statements in (given, after):  # apart, since each may start with a __future__ import
        exec(compile_module(statements), module.__dict__)
    return module


def parse_prompt(prompt: str) -> list[ast.stmt]:
    try:
        return ast.parse(prompt).body
    except SyntaxError:  # it may end with a signature that has no docstring
        return ast.parse(prompt.rstrip() + " pass").body


def parse_solution(text: str, entry_point: str) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """Text that is Python is taken as it is, since a fence in it is part of a string."""
    try:
        return parse_code(text)
    except SyntaxError:
        blocks = [code for label, code in FENCED.findall(text) if label.lower() in PYTHON_LABELS]
        if not blocks:
            raise
    # Drafts come before the final function, and examples of its use come after.
    defining = [code for code in blocks if re.search(rf"\bdef {entry_point}\b", code)]
    return parse_code(defining[-1] if defining else blocks[0])


def parse_code(code: str) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """Returns the statements at the first indentation, and those that follow at the margin."""
    with contextlib.suppress(SyntaxError):
        return ast.parse(code).body, []
    for opening in ("if 1:\n", "if 1:\n    "):  # trimming a body takes its first line's indent
        with contextlib.suppress(SyntaxError):
            first, *after = ast.parse(opening + code).body
            assert isinstance(first, ast.If)
            return first.body, after
    raise SyntaxError("the solution is not Python")


def is_whole(statements: list[ast.stmt], entry_point: str) -> bool:
    """A body may define the name too, but it can't stand alone: it returns."""
    try:
        code = compile_module(statements)
    except SyntaxError:
        return False
    return entry_point in code.co_names


def compile_module(statements: list[ast.stmt]) -> types.CodeType:
    return compile(ast.Module(statements, []), "<solution>", "exec", dont_inherit=True)
