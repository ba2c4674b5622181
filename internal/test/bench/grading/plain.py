"""Grades the submissions on standard input with math-verify alone, and prints a tally."""

import json
import sys
import time

from math_verify import parse, verify


def is_right(reference: str, text: str) -> bool:
    last_box = text[max(text.rfind("\\boxed"), 0) :]
    return bool(verify(parse("\\boxed{" + reference + "}"), parse(cut_after_box(last_box))))


def cut_after_box(text: str) -> str:
    depth = 0
    for i, character in enumerate(text):
        depth += (character == "{") - (character == "}")
        if character == "}" and depth == 0:
            return text[: i + 1]
    return ""


def main() -> None:
    submissions = json.load(sys.stdin)
    is_right("(x+1)^2", r"\boxed{x^2+2x+1}")  # loads what the first use does
    start = time.perf_counter()
    agreed = sum(is_right(s["reference"], s["text"]) == s["right"] for s in submissions)
    print(json.dumps({"seconds": time.perf_counter() - start, "agreed": agreed}))


main()
