"""The program in a session's Python process. Any interpreter from 3.8 may run it, with nothing installed.

Its stdin is a socket: a line of JSON in for each piece of code, and a line out once that has run.
"""

from __future__ import annotations

import ast
import contextlib
import json
import linecache
import os
import signal
import sys
import traceback
import types
from typing import Any


def evaluate(code: str, name: str, namespace: dict[str, Any]) -> str | None:
    """Run code as an interactive prompt does, and return the `repr` of its last expression, unless that is None."""
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)  # for tracebacks
    tree = ast.parse(code, name)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec", dont_inherit=True), namespace)
    if not isinstance(last, ast.Expr):
        return None
    value = eval(compile(ast.Expression(last.value), name, "eval", dont_inherit=True), namespace)
    return None if value is None else repr(value)


def run(code: str, cwd: str | None, name: str, namespace: dict[str, Any], most_characters: int) -> dict[str, Any]:
    """Run code, and return its value or its traceback as a reply.

    SIGINT interrupts it, and is ignored at other times.
    """
    try:
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            if cwd:
                os.chdir(cwd)
            value = evaluate(code, name, namespace)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != name:
            frames = frames.tb_next
        return {
            "success": False,
            "error": "".join(traceback.format_exception(type(error), error, frames))[-most_characters:],
        }
    return {"success": True, "value": value and value[: most_characters + 1]}


def main(most_characters: int) -> None:
    """Answer requests until the socket closes."""
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(0), "wb")
    own_pid = os.getpid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # so that input() fails at once
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.path.insert(0, "")  # only now: a project's json.py must not stand in for the imports above
    sys.argv = [""]
    users_module = types.ModuleType("__main__")
    _ours = sys.modules["__main__"]  # keeps this module alive
    sys.modules["__main__"] = users_module
    for number, line in enumerate(requests, 1):
        code, cwd = json.loads(line)
        outcome = run(code, cwd, f"<code {number}>", vars(users_module), most_characters)
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        if os.getpid() != own_pid:  # the code forked
            os._exit(0)
        replies.write(json.dumps(outcome).encode() + b"\n")
        replies.flush()


if __name__ == "__main__":
    main(int(sys.argv[1]))
