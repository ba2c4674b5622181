"""Says why an environment has failed."""

from __future__ import annotations

import importlib
import pkgutil
import sys
import traceback

LINES = 20
MACHINERY = ("<frozen ", "<gymd_", importlib.__file__, pkgutil.__file__)


def last_lines() -> str:
    """Returns the end of the current exception's traceback, with the environment's frames alone."""
    whole = traceback.TracebackException(*sys.exc_info())
    part: traceback.TracebackException | None = whole
    while part:
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(MACHINERY)]
        part = part.__cause__ or part.__context__
    return "\n".join("".join(whole.format()).splitlines()[-LINES:])
