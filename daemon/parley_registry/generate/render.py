"""render.py REQUEST RESULT: renders a template in Jinja's sandbox, with no name left undefined."""

import json
import pprint
import re
import sys
import traceback
from pathlib import Path
from typing import Any

from jinja2 import FunctionLoader, StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

from parley_common.documents import read_text


def as_python(value: Any, margin: int = 0) -> str:
    """Return `value` as a Python literal, so that quotes, newlines and braces stay text."""
    if isinstance(value, str):  # pprint would break it into pieces, which only brackets hold together
        return repr(value)
    lines = pprint.pformat(value, width=110 - margin, sort_dicts=False).split("\n")
    return f"\n{' ' * margin}".join(lines)


def render(template: str, folder: str, variables: dict[str, Any]) -> dict[str, Any]:
    """Return `{"text": ...}`, or `{"line": ..., "error": ...}`. The template may include files below `folder`."""

    def included(name: str) -> str | None:
        path = Path(folder, name).resolve()
        return read_text(path.read_bytes(), str(path)) if path.is_relative_to(folder) and path.is_file() else None

    environment = SandboxedEnvironment(
        loader=FunctionLoader(included), undefined=StrictUndefined, keep_trailing_newline=True
    )
    environment.filters["py"] = as_python
    try:
        return {"text": environment.from_string(template).render(variables)}
    except TemplateSyntaxError as error:
        return {"line": error.lineno, "error": error.message}
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        missing = re.fullmatch(r"'(\w+)' is undefined", str(error))
        cure = f". Give it with --var {missing[1]}=VALUE" if missing else ""
        return {"line": (lines or [1])[-1], "error": f"{type(error).__name__}: {error}{cure}"}


if __name__ == "__main__":
    request_path, result_path = map(Path, sys.argv[1:3])
    result_path.write_text(json.dumps(render(**json.loads(request_path.read_text("utf-8")))), "utf-8")
