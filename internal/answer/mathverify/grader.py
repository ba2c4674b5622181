"""Runs once in the sandbox's warm parent, and defines what its processes call to grade a pair."""

import dataclasses
import functools
import logging
import os
import re
import resource
import signal
import sys
from typing import Any, NoReturn

sys.dont_write_bytecode = False  # uv installs none, and compiling sympy takes seconds

import math_verify  # noqa: E402
import mpmath  # noqa: E402
import sympy.core.cache  # noqa: E402
import sympy.core.random  # noqa: E402

# Read the whole box or nothing. By default math-verify falls back on any number or fraction in it.
# The caller drops units: math-verify's own list of them would make 4t equal 4, and 2ab equal 2.
AS_WRITTEN = dataclasses.replace(
    math_verify.LatexExtractionConfig().normalization_config, units=False
)
WHOLE_BOX = [
    math_verify.LatexExtractionConfig(boxed_match_priority=0, normalization_config=AS_WRITTEN)
]


@functools.lru_cache(maxsize=1024)  # parsing takes longer than comparing
def read(latex: str) -> list[object]:
    reset_sympy()
    boxed = "\\boxed{" + latex + "}"
    forms = math_verify.parse(boxed, WHOLE_BOX, extraction_mode="first_match", parsing_timeout=None)
    return list(forms)


def compare(reference: str, answer: str) -> str:
    """Leaves the time limit to the sandbox, since math-verify's own counts the wait for a core."""
    expected, given = read(reference), read(answer)
    reset_sympy()
    if math_verify.verify(expected, given, timeout_seconds=None):
        return "equal"
    return "unreadable" if all(isinstance(form, str) for form in given) else "different"


def reset_sympy() -> None:
    """Undoes what earlier pairs have left that could steer a result."""
    sympy.core.cache.clear_cache()
    sympy.core.random.seed(0)
    sympy.Dummy._count, sympy.Dummy._base_dummy_index = FIRST_DUMMY, 10**6
    mpmath.mp.prec = 53


FIRST_DUMMY = 10**6  # above those that modules make as they are imported


def grade(reference: str, answer: str) -> None:
    print(compare(reference, answer), end="")


# A worker grades many pairs. It exits rather than let one be slow, keep memory, or run text as
# Python, which sympy does in sympify, parse_expr and lambdify.
WORKER_SECONDS = 1
WORKER_GROWTH = 2  # times the memory that it started with

# sympy reads a numeral by evaluating it, after it has evaluated an import.
HARMLESS = re.compile(rb"from sympy import \*|-?(Integer|Float) \('?[0-9.eE+-]+'? \)")
# These compile installed modules, or code that they build from counts alone.
COMPILERS = {"importlib._bootstrap", "sympy.polys.monomials", "mpmath.libmp.libhyper"}

first_memory = 0
is_grading = False


def give_up(*_: object) -> NoReturn:
    os._exit(1)  # math-verify would catch an exception


def watch_for_evaluation(event: str, args: tuple[Any, ...]) -> None:
    if event != "compile" or not is_grading:
        return
    harmless = isinstance(args[0], bytes) and HARMLESS.fullmatch(args[0])
    if not harmless and sys._getframe(1).f_globals.get("__name__") not in COMPILERS:
        give_up()


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def grade_in_worker(reference: str, answer: str) -> None:
    global first_memory, is_grading
    if not first_memory:
        first_memory = peak_memory()
        sys.addaudithook(watch_for_evaluation)
        signal.signal(signal.SIGPROF, give_up)
    is_grading = True
    signal.setitimer(signal.ITIMER_PROF, WORKER_SECONDS)
    grade(reference, answer)
    signal.setitimer(signal.ITIMER_PROF, 0)
    is_grading = False
    if peak_memory() > WORKER_GROWTH * first_memory:
        give_up()


class LostModules:
    """Is asked last for a module. math-verify would take a failed import for a wrong answer."""

    def find_spec(self, name: str, *_: object) -> None:
        if name.startswith(("sympy.", "mpmath.")):
            print("lost", name, end="")
            give_up()


# These show that the installed version works, and load what is only loaded on first use.
WARM_UP = [
    (r"\frac{\sqrt{2}}{2}", r"\frac{1}{\sqrt2}", "equal"),
    (r"(x+1)^2", r"x^{2} + 2x + 1", "equal"),
    (r"\sin^2 x + \cos^2 x", r"\log_2 2", "equal"),
    (r"y = 2x + 3", r"2x - y = -3", "equal"),
    (r"\left( 3, \frac{\pi}{2} \right)", r"(3, 0.5\pi)", "equal"),
    (r"1 < x \le 2", r"(-\infty, 1) \cup [2, 3]", "different"),
    (r"\begin{pmatrix} 1 \\ -2 \end{pmatrix}", r"\{1, 5!\}", "different"),
    (r"6 - 5i", r"30^\circ \cdot 2\text{ cm}", "different"),
]

logging.disable()  # math-verify warns that its time limits are off
for *pair, right in WARM_UP:
    if compare(*pair) != right:
        sys.exit(f"this version does not find {pair} {right}")
sys.dont_write_bytecode = True
sys.meta_path.append(LostModules())
