"""Starts each grading program. The server appends the calls that install and run the others."""

import sys
import types


def install(name: str, source: str) -> None:
    """Makes a module importable, since the sandbox has none of these files."""
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, name, "exec"), module.__dict__)
