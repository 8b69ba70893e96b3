"""shell_server.py PROGRAM: an MCP server with one tool, which hands a command to PROGRAM."""

import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from typing import Any

MOST_SECONDS = 900

_KEPT_BYTES = 16_000  # of each end of the output
_BYTES_PER_TOKEN = 4  # codex's own estimate
_AS_CODEX_SETS_THEM = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_PAGER": "cat"}
_TOOL = {
    "name": "run",
    "description": (
        "Run a bash command in the project's folder, to read files or run tests. There is no network. "
        "The result's structuredContent has its exit_code and output."
    ),
    "inputSchema": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
}


def run(program: str, command: str) -> dict[str, Any]:
    """Run a command, and return the facts that codex's own shell gives, under the same names."""
    start = time.monotonic()
    note = ""
    with tempfile.TemporaryFile() as output:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        env = os.environ | _AS_CODEX_SETS_THEM
        with subprocess.Popen([program, command], env=env, start_new_session=True, **streams) as child:
            try:
                child.wait(MOST_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)
                note = f"\n[The command was killed after {MOST_SECONDS} seconds.]"
        size = output.seek(0, os.SEEK_END)
        text = os.pread(output.fileno(), min(size, 2 * _KEPT_BYTES), 0)
        if size > 2 * _KEPT_BYTES:
            text = text[:_KEPT_BYTES] + b"\n[...]\n" + os.pread(output.fileno(), _KEPT_BYTES, size - _KEPT_BYTES)
    facts = {
        "wall_time_seconds": round(time.monotonic() - start, 3),
        "exit_code": child.returncode,
        "original_token_count": math.ceil(size / _BYTES_PER_TOKEN),
        "output": text.decode(errors="replace") + note,
    }
    # With the same in `content` too, codex's default model would read every output twice.
    return {"content": [], "structuredContent": facts, "isError": child.returncode != 0}


def reply_to(request: dict[str, Any], program: str) -> dict[str, Any]:
    params = request.get("params") or {}
    match request["method"]:
        case "initialize":
            identity = {"name": "parley-shell", "version": "1"}
            offer = {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": identity,
            }
            return {"result": offer}
        case "tools/list":
            return {"result": {"tools": [_TOOL]}}
        case "tools/call":
            command = str((params.get("arguments") or {}).get("command", "")).replace("\0", "")
            return {"result": run(program, command)}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message and "method" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply_to(message, sys.argv[1])}), flush=True)
