"""The same tools on whichever framework FRAMEWORK names."""

import importlib
import os
import random
import subprocess
import sys
import time

module, _, name = os.environ["FRAMEWORK"].rpartition(".")
mcp = getattr(importlib.import_module(module), name)("test")
exec(os.environ.get("AT_IMPORT", ""))
importer, notes = os.getpid(), []


@mcp.tool()
def run(code: str) -> str:
    print("noise", flush=True)
    os.write(1, b"more noise\n")
    return str(
        eval(
            code,
            {"random": random, "subprocess": subprocess, "sys": sys, "time": time, **globals()},
        )
    )
