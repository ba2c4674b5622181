"""Starts the warm parent. Its modules and settings arrive as JSON on standard input."""

import json
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class Embedded:
    """Imports gymd's own modules, which are in no folder."""

    def __init__(self, sources: "dict[str, str]") -> None:
        self.sources = sources

    def find_spec(self, name: str, *_: Any) -> "ModuleSpec | None":
        return ModuleSpec(name, self) if name in self.sources else None  # type: ignore[arg-type]

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        exec(compile(self.sources[name], f"<{name}>", "exec"), vars(module))


if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("gymd needs Python 3.9 or later, and this is " + sys.version.split()[0])
os.closerange(4, 4096)  # what gymd itself has inherited would count as the environment's
settings = json.load(sys.stdin)
sys.meta_path.insert(0, Embedded(settings.pop("modules")))
__import__("gymd_host").serve(settings)
