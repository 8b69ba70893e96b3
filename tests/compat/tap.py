"""tap.py REVISION BRIDGE: stands between a host and the bridge, and leaves them only that MCP revision to agree on."""

import json
import subprocess
import sys
from pathlib import Path

revision = sys.argv[1]
bridge = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, text=True)
modern = revision >= "2026"
for message in map(json.loads, sys.stdin):
    if message.get("method") == ("initialize" if modern else "server/discover"):
        message["method"] = "not/offered"
    elif message.get("method") == "initialize":
        message["params"]["protocolVersion"] = revision
        (Path.home() / "initialized").touch()
    print(json.dumps(message), file=bridge.stdin, flush=True)
