"""Finds the code in a model's reply: bare, in fences, or among prose."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator

from gymd_syntax import is_body, is_python

# These are compiled when first used, since that takes longer than most tests do.
OPENING = (
    r"(?m)```+(?:(?:python3?|py) +)?(?P<inline>[^\n`]+)```+(?!\w)"
    r"|^[ \t]*```+[ \t]*(?P<label>\w*)[^\n`]*\n"
    r"|```+[ \t]*(?P<label_after_text>\w*)[ \t]*\n"
)
CLOSING = r"```+(?=(?P<rest>.?))"
PYTHON_OPENING = r"(?i)```+(?:python3?|py)[ \t]*\n"
THINK_START, THINK_END = r"(?i)<think(?:ing)?>", r"(?i)</think(?:ing)?>"
ANSWER_TAGS = r"(?i)\A\s*<answer>|</answer>\s*\Z"
STATEMENT_START = r"""[\s@()\[\]{}'"]|print\b|[\w.]+(?:[(\[]|(?: *, *[\w.]+)* *[-+*/%|&^]*=)"""
READS, WRITES = r"\binput\b|stdin|\b(?:open|read)\(0", r"\bprint\b|stdout|\bwrite"
FAKES_INPUT = r"^sys\.stdin *= *(?:io\.)?StringIO\((?!.*\bread\()|^with .*patch\(.*(?:stdin|input)"

PYTHON_LABELS = ("", "py", "py3", "python", "python3")


class Block:
    def __init__(self, start: int, code: str, inline: bool = False) -> None:
        self.start, self.code, self.inline = start, code, inline


def find_code(text: str, entry_point: str) -> tuple[list[str], str, list[str]]:
    """Returns the solution's code, between the blocks before it and those after it.

    With no entry point, the solution is a program.
    """
    while True:
        for bare in (text, re.sub(ANSWER_TAGS, "", text)):
            if is_python(bare):  # so any fence or tag in it is part of a string
                return [], bare, []
        blocks = list(fenced_blocks(text))
        spans = [range(b.start, b.start + len(b.code)) for b in blocks if is_python(b.code)]
        tags = (t for t in re.finditer(THINK_END, text) if not any(t.start() in s for s in spans))
        if not (tag := next(tags, None)):
            break
        text = text[tag.end() :]
    codes = [b.code for b in blocks if not b.inline] or [b.code for b in blocks]
    chosen = choose(codes, entry_point)
    if chosen is None and not re.search(THINK_START, text):
        unfenced = list(unfenced_blocks(text))
        if (chosen := choose(unfenced, entry_point)) is not None:
            codes = unfenced
    codes, chosen = codes or [text], chosen or 0
    return codes[:chosen], codes[chosen], codes[chosen + 1 :]


def choose(codes: list[str], entry_point: str) -> int | None:
    """Drafts come before the final solution, and examples of its use come after."""

    def having(pattern: str) -> list[int]:
        return [
            i
            for i, code in enumerate(codes)
            if any(re.search(pattern, line) and not is_prose(line) for line in code.split("\n"))
        ]

    def is_excerpt(i: int) -> bool:
        """An explanation may quote the start of the function."""
        quoted = any(codes[i].strip() in earlier for earlier in codes[:i])
        return quoted and not re.search(r"\b(?:return|yield)\b", codes[i])

    if entry_point:
        found = (
            [i for i in having(rf"\bdef {entry_point}\b") if not is_excerpt(i)][-1:]
            or [i for i, code in enumerate(codes) if is_body(code)]
            or having(rf"^{entry_point} *=")[-1:]
        )
    else:
        reading, writing, examples = having(READS), having(WRITES), having(FAKES_INPUT)
        writing = [i for i in writing if i not in examples] or writing
        found = ([i for i in writing if i in reading] or writing)[-1:]
    return found[0] if found else None


def fenced_blocks(text: str) -> Iterator[Block]:
    position = 0
    while opening := re.compile(OPENING).search(text, position):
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
    fences = list(re.compile(CLOSING).finditer(text, start))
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
    left_open = re.compile(PYTHON_OPENING).match(text, fence.start())
    return fence.start(), fence.start() if left_open else fence.end()


def unfenced_blocks(text: str) -> Iterator[str]:
    """Returns what stands between lines of prose. A fence with no partner counts as prose."""
    lines: list[str] = []
    in_string = False
    for line in re.sub(r"(?m)(?<=[^`\n])```+$|</?answer>", "\n```\n", text).split("\n"):
        if in_string or not is_prose(line):
            lines.append(line)
            in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
        elif lines:
            yield "\n".join(lines).strip("\n")
            lines = []
    yield "\n".join(lines).strip("\n")


def is_prose(line: str) -> bool:
    """A line that starts as a statement does is code, so that a syntax error is not skipped."""
    first_word = re.split(r"\W", line, maxsplit=1)[0]
    return not (keyword.iskeyword(first_word) or re.match(STATEMENT_START, line) or is_python(line))
