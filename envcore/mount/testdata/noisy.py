"""A stdio server with no SDK, and with the habits of real ones."""

import json
import os
import sys

NAMES = [
    "stock",
    "profile/update",
    "profile_update",
    "Get Profile",
    "booking",
    "average",
    "x" * 200,
]
TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in NAMES]
TOOLS.append(
    {"name": "export", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "required"}}
)

print("Inventory 1.4 started with", os.environ["KEY"])
for line in sys.stdin:
    print("received", line.strip())
    request = json.loads(line)
    if "id" not in request:
        print(
            json.dumps(
                {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": "no id"}}
            )
        )
        continue
    reply: dict[str, object] = {"error": {"code": -32601, "message": "unknown method"}}
    if request["method"] == "initialize":
        reply = {
            "result": {
                "protocolVersion": "2025-06-18",
                "capabilities": {},
                "serverInfo": {"name": "inventory"},
            }
        }
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": TOOLS}}
    elif request["method"] == "tools/call":
        name = request["params"]["name"]
        print(json.dumps({"level": "info", "tool": name}))
        print('working { "', end="")
        reply = {"result": {"content": [{"type": "text", "text": name + ' "} NaN \\'}]}}
        if name == "booking":
            reply = {"error": {"code": -32600, "message": "No such booking"}}
        elif name == "average":
            reply = {"result": {"content": [], "_meta": {"gymd/reward": float("nan")}}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
