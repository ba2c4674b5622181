"""An MCP server with one tool, which takes the given number of seconds to start."""

import json
import sys
import time

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "slow", "version": "1"},
    },
    "ping": {},
    "tools/list": {"tools": [{"name": "status", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "running"}]},
}

time.sleep(float(sys.argv[1]))
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    reply = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] in RESULTS:
        reply["result"] = RESULTS[request["method"]]
    else:
        reply["error"] = {"code": -32601, "message": "no such method"}
    print(json.dumps(reply), flush=True)
