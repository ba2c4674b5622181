"""Finds the OpenEnv environment that a target names: a folder, a class, a factory or an app."""

from __future__ import annotations

import asyncio
import functools
import importlib
import os
import pkgutil
import sys
from typing import Any

import gymd_folder
from gymd_adapter import Adapter, Json

# Lifespans that have begun. Their shutdown must not run, as it would if they were collected.
lifespans: list[Any] = []


def load(target: str, arguments: Json) -> Adapter:
    import_openenv()
    from starlette.applications import Starlette

    from gymd_openenv import OpenEnv

    servers = Servers()
    if target.startswith("openenv:"):
        reference = target.removeprefix("openenv:")
        sys.path.insert(0, os.getcwd())
    else:
        reference = gymd_folder.enter(target)
    module, _, name = reference.partition(":")
    if not module or not name:
        raise ValueError(f"{reference!r} must be MODULE:NAME, such as my_pkg.env:MyEnv")
    found = pkgutil.resolve_name(reference)

    if isinstance(found, Starlette):
        server = servers.of_app(found)
        found = server._env_factory
    elif callable(found):
        server = next((s for s in servers.built if s._env_factory is found), None)
    else:
        raise TypeError(
            f"{reference} is a {type(found).__name__}, not a class, a factory or an app"
        )
    return OpenEnv(
        server.env_name if server else name, functools.partial(found, **arguments), server
    )


def import_openenv() -> None:
    """Imports openenv without its web interface, whose gradio costs seconds and megabytes."""
    os.environ.pop("ENABLE_WEB_INTERFACE", None)
    web = "openenv.core.env_server.web_interface"
    sys.modules[web] = None  # type: ignore[assignment]
    package = importlib.import_module("openenv.core.env_server")
    del sys.modules[web]

    # openenv has set these to None. An app that asks for one still gets it.
    names = ("create_web_interface_app", "WebInterfaceManager")
    for name in names:
        vars(package).pop(name, None)
        vars(sys.modules["openenv.core"]).pop(name, None)

    def late(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {package.__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(web), name)

    vars(package)["__getattr__"] = late


class Servers:
    """Notes each HTTPEnvServer as it is built, since no app shows its factory or its types."""

    def __init__(self) -> None:
        self.built: list[Any] = []
        self.by_app: dict[object, Any] = {}
        cls = importlib.import_module("openenv.core.env_server.http_server").HTTPEnvServer
        build, register = cls.__init__, cls.register_routes

        @functools.wraps(build)
        def noting_build(server: Any, *args: Any, **kwargs: Any) -> None:
            build(server, *args, **kwargs)
            self.built.append(server)

        @functools.wraps(register)
        def noting_register(server: Any, app: Any, *args: Any, **kwargs: Any) -> None:
            register(server, app, *args, **kwargs)
            self.by_app[app] = server

        cls.__init__, cls.register_routes = noting_build, noting_register

    def of_app(self, app: Any) -> Any:
        if not self.built:
            start_lifespan(app)
        if app in self.by_app:
            return self.by_app[app]
        if len(self.built) != 1:  # one may be mounted, or may add its routes in its own way
            raise ValueError(
                f"the app builds {len(self.built)} OpenEnv servers, where gymd needs one: "
                "name the environment's class, as in openenv:my_pkg.env:MyEnv"
            )
        return self.built[0]


def start_lifespan(app: Any) -> None:
    lifespans.append(app.router.lifespan_context(app))
    loop = asyncio.new_event_loop()  # asyncio.run would end the lifespan
    try:
        loop.run_until_complete(lifespans[-1].__aenter__())
    finally:
        loop.close()
