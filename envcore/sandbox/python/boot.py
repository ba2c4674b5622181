"""Starts the warm parent. Its modules and settings arrive as JSON on standard input."""

import json
import sys
import types

sys.path[:] = [path for path in sys.path if path]
with sys.stdin:
    settings = json.load(sys.stdin)
for name, source in settings.pop("modules"):
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, f"<{name}>", "exec"), module.__dict__)
sys.modules["gymd_parent"].serve(settings)
