"""Runs a task's tests, with functions that stand for the solution's in another process."""

from __future__ import annotations

import ast
import contextlib
import random
import types
from collections.abc import Callable, Iterator

import gymd_plain
from gymd_solution import Solution


class Trial:
    """Each statement that asserts something, at the top of the tests or of check, is one test."""

    def __init__(self, ask: Callable[[str], str], source: str) -> None:
        self.ask = ask
        self.lines = source.splitlines()
        self.tests = 0
        self.passed: set[int] = set()
        self.failed: set[int] = set()
        self.unanswered = 0
        self.failure = ""

        tree = ast.parse(source, "<test>")
        self.names = {name for node in ast.walk(tree) if (name := name_used(node))}
        functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
        check = functions.get("check")
        self.has_check = check is not None
        for block in (tree, check) if check else (tree,):
            block.body = [self.counted(s) if asserts(s) else s for s in block.body]
        for name, function in functions.items():
            if not check and name.startswith("test") and name not in self.names:
                call = ast.parse(name + "()").body[0]
                tree.body.append(self.counted(ast.increment_lineno(call, function.lineno - 1)))
        self.code = compile(tree, "<test>", "exec", dont_inherit=True)

    def counted(self, statement: ast.stmt) -> ast.stmt:
        wrapper = ast.parse(f"with __test__({self.tests}, {statement.lineno}): pass").body[0]
        vars(wrapper)["body"] = [statement]
        self.tests += 1
        return wrapper

    @contextlib.contextmanager
    def test(self, number: int, line: int) -> Iterator[None]:
        unanswered = self.unanswered
        try:
            yield
        except Exception as error:
            self.failed.add(number)
            self.fail(f"{describe(error)}, in: {self.lines[line - 1].strip():.200}")
        (self.passed if unanswered == self.unanswered else self.failed).add(number)

    def fail(self, why: str) -> None:
        self.failure = self.failure or why.encode(errors="replace").decode()

    def stand_in(self, name: str, task: types.ModuleType) -> Callable[..., object]:
        def candidate(*args: object, **kwargs: object) -> object:
            try:
                answer = self.ask(gymd_plain.encode((name, args, kwargs), vars(task)))
                if answer.startswith("="):
                    return gymd_plain.decode(answer[1:], None)
                self.fail(answer)
                raise RuntimeError(answer)
            except Exception as error:  # the tests may catch it, but it is not forgiven
                self.unanswered += 1
                self.fail(f"a call of {name} failed: {describe(error)}")
                raise

        return candidate

    def run(self, reference: Solution, functions: list[str], by_name: bool) -> None:
        random.seed("tests")
        task = reference.run(types.ModuleType("solution"))
        stand_ins = {name: self.stand_in(name, task) for name in functions}
        vars(task).update(stand_ins if by_name else {}, __test__=self.test)
        if not self.has_check:
            task.__name__ = "__main__"
        exec(self.code, vars(task))
        if self.has_check:
            task.check(stand_ins[functions[0]])


def run(
    ask: Callable[[str], str], prompt: str, functions: list[str], reference: str, source: str
) -> dict[str, object]:
    trial = Trial(ask, source)
    solution = Solution(prompt, functions[0], reference)
    try:
        # Beside candidate, the function's own name may be meant to give the right answer,
        # in the tests or in a helper of the task.
        may_be_reference = reference and trial.has_check
        if not may_be_reference or functions[0] in trial.names:
            trial.run(solution, functions, by_name=True)
        if may_be_reference:
            trial.run(solution, functions, by_name=False)
    except BaseException as error:
        trial.fail(describe(error))
    passed = len(trial.passed - trial.failed)
    return {"passed": passed, "total": trial.tests, "failure": trial.failure}


def name_used(node: ast.AST) -> str | None:
    """A test may reach a function as f, as solution.f, or by importing it under another name."""
    if isinstance(node, ast.alias):
        return node.name
    return getattr(node, "id", None) or getattr(node, "attr", None)


def asserts(statement: ast.stmt) -> bool:
    """HumanEval's many lines of assert True test nothing."""
    return not isinstance(statement, (ast.FunctionDef, ast.ClassDef)) and any(
        isinstance(node, ast.Assert) and not is_true(node.test) for node in ast.walk(statement)
    )


def is_true(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and bool(node.value)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:200].removesuffix(": ")
