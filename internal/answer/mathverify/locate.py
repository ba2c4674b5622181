"""Prints where this interpreter has math-verify, without the time that importing it takes."""

import sys

if "" in sys.path:  # nothing is imported from the working folder
    sys.path.remove("")

import importlib.util
import json
import os

PACKAGES = ["math_verify", "latex2sympy2_extended", "antlr4", "sympy", "mpmath"]

specs = [importlib.util.find_spec(name) for name in PACKAGES]
files = [os.path.abspath(spec.origin) for spec in specs if spec and spec.origin]
found = {
    "python": sys.executable,
    "too_old": sys.version_info < (3, 10),
    "folders": sorted({os.path.dirname(os.path.dirname(file)) for file in files}),
}
if len(files) == len(PACKAGES):
    import importlib.metadata

    found["version"] = importlib.metadata.version("math-verify")
print(json.dumps(found), end="")
