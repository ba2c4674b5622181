"""Starts each grading process. A module comes from the server, compiled, when it is first used."""

import marshal
import sys


def install(name: str) -> object:
    def load(attribute: str) -> object:
        del vars(module)["__getattr__"]
        exec(marshal.loads(bytes.fromhex(globals()["fetch"](name, sys.version))), vars(module))
        return getattr(module, attribute)

    module = sys.modules[name] = type(sys)(name)
    vars(module)["__getattr__"] = load
    return module
