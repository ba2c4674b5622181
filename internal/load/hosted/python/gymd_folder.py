"""Makes an OpenEnv folder importable, wherever it is and however it imports its own modules."""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any


def enter(path: str) -> str:
    """Changes to the folder, and returns its app as MODULE:NAME."""
    import yaml

    folder = Path(path).resolve()
    manifest = folder / "openenv.yaml"
    settings = yaml.safe_load(manifest.read_bytes()) if manifest.exists() else None
    reference: str = (settings or {}).get("app") or "server.app:app"

    finder = Finder(folder, package_name(folder))
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    if folder.parent.name == "envs":  # as in OpenEnv's repository, where one may import another
        sys.path += [str(folder.parent), str(folder.parent.parent)]
    sys.meta_path.insert(0, finder)
    return reference


def package_name(folder: Path) -> str:
    """Returns the name that the folder has when it is installed, or else its own."""
    project = folder / "pyproject.toml"
    if project.exists():
        toml = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "tomli")
        tools = toml.loads(project.read_text("utf-8-sig")).get("tool", {})
        for name, place in tools.get("setuptools", {}).get("package-dir", {}).items():
            if name.isidentifier() and place == ".":
                return str(name)
    name = re.sub(r"\W", "_", folder.name)
    other = importlib.util.find_spec(name)
    places = other and (other.submodule_search_locations or [other.origin or ""])
    taken = places and folder not in [Path(place).resolve() for place in places]
    # A folder that is called chess must still be able to import the library of that name.
    return name + "_folder" if taken or PathFinder.find_spec(name, [str(folder)]) else name


class Finder:
    """Imports a folder as a package.

    Its code may call one file `..models`, `models`, `my_env.models` or `envs.my_env.models`. All
    give the same module, since an action of a second copy's class would fail `isinstance`.
    """

    def __init__(self, folder: Path, package: str) -> None:
        self.folder, self.package = folder, package

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name == self.package:
            init = self.folder / "__init__.py"
            if init.exists():
                return importlib.util.spec_from_file_location(name, init)
            return namespace(name, str(self.folder))
        if name == "envs" and not PathFinder.find_spec(name):
            return namespace(name)
        real = self.real_name(name)
        if real is None or not (real in sys.modules or importlib.util.find_spec(real)):
            return None
        return ModuleSpec(name, self, loader_state=importlib.import_module(real))  # type: ignore[arg-type]

    def real_name(self, name: str) -> str | None:
        parts = name.split(".")
        if parts[:2] == ["envs", self.package]:
            return ".".join(parts[1:])
        own = self.folder / parts[0]
        if not own.is_dir() and not own.with_suffix(".py").exists():
            return None
        spec = PathFinder.find_spec(parts[0])  # the app may have put another place first
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        return f"{self.package}.{name}" if {str(own), f"{own}.py"} & set(places) else None

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, alias: ModuleType) -> None:
        sys.modules[alias.__name__] = vars(alias)["__spec__"].loader_state


def namespace(name: str, *places: str) -> ModuleSpec:
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = list(places)
    return spec
