"""Completes a task's prompt with a solution: a whole function, a body, or either in a fence."""

from __future__ import annotations

import ast
import builtins
import contextlib
import re
import sys
import types
from collections.abc import Iterator
from typing import NamedTuple

OPENING = re.compile(
    r"```+(?:(?:python3?|py) +)?(?P<inline>[^\n`]+)```+(?!\w)"
    r"|^[ \t]*```+[ \t]*(?P<label>\w*)[^\n`]*\n"
    r"|```+[ \t]*(?P<label_after_text>\w*)[ \t]*\n",
    re.M,
)
CLOSING = re.compile(r"```+(?=(?P<rest>.?))")
PYTHON_OPENING = re.compile(r"```+(?:python3?|py)[ \t]*\n", re.I)
PYTHON_LABELS = ("", "py", "py3", "python", "python3")
THINK_END = re.compile(r"</think(?:ing)?>", re.I)
ANSWER_TAGS = re.compile(r"\A\s*<answer>|</answer>\s*\Z", re.I)
IMPORTS = (ast.Import, ast.ImportFrom)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Block(NamedTuple):
    start: int
    code: str
    inline: bool = False


def load(prompt: str, entry_point: str, solution: str) -> types.ModuleType:
    """Runs the prompt and the solution as one module, which is not __main__."""
    given = parse_prompt(prompt)
    earlier, code, later = find_code(solution.replace("\r\n", "\n"), entry_point)
    body, after = parse_code(code)
    if is_whole(body + after, entry_point):
        after = body + after
    else:
        functions = {node.name: node for node in given if isinstance(node, ast.FunctionDef)}
        functions[entry_point].body += body
    module = sys.modules["solution"] = types.ModuleType("solution")
    exec(compile_module(given), module.__dict__)  # apart, as each may have a __future__ import
    for statement in support(earlier, later, given + after, entry_point):
        with contextlib.suppress(Exception, SystemExit):  # it may be part of a broken draft
            exec(compile_module([statement]), module.__dict__)
    exec(compile_module(after), module.__dict__)
    return module


def parse_prompt(prompt: str) -> list[ast.stmt]:
    try:
        return ast.parse(prompt).body
    except SyntaxError:  # it may end with a signature that has no docstring
        return ast.parse(prompt.rstrip() + " pass").body


def find_code(text: str, entry_point: str) -> tuple[list[str], str, list[str]]:
    """Returns the solution's code, between the blocks before it and those after it."""
    while True:
        for bare in (text, ANSWER_TAGS.sub("", text)):
            if is_python(bare):  # so any fence or tag in it is part of a string
                return [], bare, []
        blocks = list(python_blocks(text))
        spans = [range(b.start, b.start + len(b.code)) for b in blocks if is_python(b.code)]
        tags = (t for t in THINK_END.finditer(text) if not any(t.start() in s for s in spans))
        if not (tag := next(tags, None)):
            break
        text = text[tag.end() :]
    codes = [b.code for b in blocks if not b.inline] or [b.code for b in blocks] or [text]
    # Drafts come before the final function, and examples of its use come after.
    defining = [i for i, code in enumerate(codes) if re.search(rf"\bdef {entry_point}\b", code)]
    assigning = [i for i, code in enumerate(codes) if re.search(rf"(?m)^{entry_point} *=", code)]
    bodies = [i for i, code in enumerate(codes) if is_body(code)]
    chosen = (defining[-1:] or bodies or assigning[-1:] or [0])[0]
    return codes[:chosen], codes[chosen], codes[chosen + 1 :]


def python_blocks(text: str) -> Iterator[Block]:
    position = 0
    while opening := OPENING.search(text, position):
        position = start = opening.end()
        if opening["inline"]:
            yield Block(opening.start("inline"), opening["inline"], inline=True)
            continue
        end, position = block_end(text, start)
        label = opening["label"] or opening["label_after_text"] or ""
        if label.lower() in PYTHON_LABELS and text[start:end].strip():
            yield Block(start, text[start:end].rstrip())


def block_end(text: str, start: int) -> tuple[int, int]:
    """Returns where the code ends, past backticks in its strings and comments, and what follows."""
    fences = list(CLOSING.finditer(text, start))
    for fence in fences:
        code = text[start : fence.start()]
        if is_python(code) and not (fence["rest"] and is_python(code + "`")):
            break
    else:
        if not fences or (
            is_python(text[start:]) and not is_python(text[start : fences[0].start()])
        ):
            return len(text), len(text)
        fence = fences[0]
    left_open = PYTHON_OPENING.match(text, fence.start())
    return fence.start(), fence.start() if left_open else fence.end()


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
    target = None
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        target = node.value.func if isinstance(node.value.func, ast.Attribute) else None
    elif isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", None), ast.Store):
        return root_name(node) or children_set(node)
    return root_name(target) if target else children_set(node)


def children_set(node: ast.AST) -> set[str]:
    return {name for child in ast.iter_child_nodes(node) for name in names_set(child)}


def root_name(node: ast.expr) -> set[str]:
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
