"""Compiles a solution, with the task's prompt if that is code which the solution completes."""

from __future__ import annotations

import ast
import builtins
import contextlib
import sys
import types

import gymd_reply
from gymd_syntax import compile_module, is_body, is_python, parse_code

IMPORTS = (ast.Import, ast.ImportFrom)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Solution:
    """The prompt may be empty. So is the entry point, if the solution is a program."""

    def __init__(self, prompt: str, entry_point: str, reply: str) -> None:
        given = parse_prompt(prompt) if prompt else []
        reply = reply.replace("\r\n", "\n")
        earlier: list[str] = []
        later: list[str] = []
        try:
            body, after = parse_code(reply)
        except (SyntaxError, ValueError):
            earlier, code, later = gymd_reply.find_code(reply, entry_point)
            body, after = parse_code(code)
        if not given or is_whole(body + after, entry_point):
            after = body + after
        else:
            functions = {node.name: node for node in given if isinstance(node, ast.FunctionDef)}
            functions[entry_point].body += body
        self.is_empty = not body and not after
        self.given = compile_module(given)  # apart, as each may have a __future__ import
        self.support = support(earlier, later, given + after, entry_point)
        self.code = compile_module(after)

    def run(self, module: types.ModuleType) -> types.ModuleType:
        sys.modules[module.__name__] = module
        exec(self.given, vars(module))
        for statement in self.support:
            with contextlib.suppress(Exception, SystemExit):  # it may be part of a broken draft
                exec(compile_module([statement]), vars(module))
        exec(self.code, vars(module))
        return module


def parse_prompt(prompt: str) -> list[ast.stmt]:
    """It may end with a signature that has no docstring. Prose that shows one gives no code."""
    for code in (prompt, prompt.rstrip() + " pass"):
        with contextlib.suppress(SyntaxError):
            return ast.parse(code).body
    return []


def is_whole(statements: list[ast.stmt], entry_point: str) -> bool:
    """A body may define the name too, but it can't stand alone: it returns."""
    try:
        code = compile_module(statements)
    except SyntaxError:
        return False
    return entry_point in code.co_names


def support(
    earlier: list[str], later: list[str], solution: list[ast.stmt], entry_point: str
) -> list[ast.stmt]:
    """Returns the other blocks' imports and what the solution uses of them, but no examples."""
    if not earlier and not later:
        return []
    offered = standalone(earlier)
    taken = {name for statement in offered + solution for name in names_set(statement)}
    offered += [s for s in standalone(later) if not names_set(s) & taken]
    offered = [s for s in offered if not is_draft_or_example(s, entry_point)]
    if not entry_point:  # a program runs its own statements, and another's could use up the input
        offered = [s for s in offered if isinstance(s, IMPORTS + DEFINITIONS) or is_constant(s)]
    kept: set[ast.stmt] = {s for s in offered if isinstance(s, IMPORTS)}
    needed = {name for statement in solution for name in names_used(statement)}
    needed |= {name for statement in kept for name in names_set(statement)} & {"sys"}  # its limits
    while more := [s for s in offered if s not in kept and names_set(s) & needed]:
        kept.update(more)
        needed.update(*map(names_used, more))
    return [s for s in offered if s in kept]


def standalone(codes: list[str]) -> list[ast.stmt]:
    usable = [parse_code(code) for code in codes if is_python(code) and not is_body(code)]
    return [statement for first, rest in usable for statement in first + rest]


def is_constant(statement: ast.stmt) -> bool:
    calls = any(isinstance(node, ast.Call) for node in ast.walk(statement))
    return isinstance(statement, (ast.Assign, ast.AnnAssign)) and not calls


def is_draft_or_example(statement: ast.stmt, entry_point: str) -> bool:
    if isinstance(statement, IMPORTS + DEFINITIONS):
        return entry_point in names_set(statement)
    hides_builtin = any(hasattr(builtins, name) for name in names_set(statement))
    return hides_builtin or entry_point in names_used(statement)


def names_set(node: ast.AST) -> set[str]:
    """The names that a statement binds, or whose values it may change, as in table.append(1)."""
    if isinstance(node, DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.alias):
        return {node.asname or node.name.partition(".")[0]}
    if isinstance(node, (ast.comprehension, ast.Lambda)):
        return set()
    call = node.value if isinstance(node, ast.Expr) else None
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
        return root_name(call.func)
    if isinstance(getattr(node, "ctx", None), ast.Store) and (root := root_name(node)):
        return root
    return {name for child in ast.iter_child_nodes(node) for name in names_set(child)}


def root_name(node: ast.AST) -> set[str]:
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def names_used(statement: ast.stmt) -> set[str]:
    """Globals and attributes, without the locals of functions."""
    names: set[str] = set()
    codes = [compile_module([statement])]
    for code in codes:
        names.update(code.co_names)
        codes += [inner for inner in code.co_consts if isinstance(inner, types.CodeType)]
    return names
