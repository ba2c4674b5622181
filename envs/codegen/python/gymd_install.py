"""Starts each grading process. The server answers with its modules, compiled for this Python."""

import marshal
import sys

for line in globals()["ask"](sys.version).split("\n"):
    name, code = line.split(" ")
    module = sys.modules[name] = type(sys)(name)
    exec(marshal.loads(bytes.fromhex(code)), vars(module))
