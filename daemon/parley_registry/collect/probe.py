"""Imports a project and describes it as the collectors would. It runs in the project's own interpreter, 3.8 or newer.

probe.py REQUEST RESULT: both are JSON files, since the project's code may print anything.
"""

from __future__ import annotations

import contextlib
import importlib.util
import inspect
import json
import re
import runpy
import sys
import traceback
import types
import typing
from pathlib import Path
from typing import Any

JSON_WORDS = {"true": True, "false": False, "null": None}
MARKER_KEYS = ("tool_name", "server_name", "service_name", "description")
DEFINED = re.compile(r"\b(?:def|class) +(\w+)")


class Probe:
    """One import of the project, and the description of it that is built up in `result`."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.names = {path: name for name, (_, path) in request["modules"].items()}
        self.result: dict[str, Any] = {"tools": None, "functions": {}, "models": {}, "failures": []}

    @contextlib.contextmanager
    def importing(self, path: str) -> typing.Iterator[None]:
        """Record any exception in the block as a failure to import `path`, and go on."""
        try:
            yield
        except BaseException as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
            message = f"importing it raised {type(error).__name__}: {error}"
            self.result["failures"].append({"place": {"file": path, "line": (lines or [1])[-1]}, "message": message})

    def run(self) -> None:
        tools_path = self.request["tools"]
        wanted = set(self.request["wanted"])
        if tools_path.endswith(".py"):
            with self.importing(tools_path):
                self.result["tools"] = json.loads(json.dumps(self.run_file(tools_path)["MCP_TOOLS"], allow_nan=False))
                wanted |= strings_in(self.result["tools"])
        for import_name, path in self.request["modules"].values():
            # Only what may matter is imported: a project also has scripts that act as soon as they are imported.
            text = Path(path).read_text("utf-8", "replace")
            matters = path in self.request["types"] or "mcp_service" in text or wanted & set(DEFINED.findall(text))
            if matters and path != tools_path:
                with self.importing(path):
                    self.record_module(importlib.import_module(import_name), wanted)

    def run_file(self, path: str) -> dict[str, Any]:
        """Run a file, and return its globals.

        It runs as a part of its package, if any, so that relative imports work.
        """
        name = next((name for name, each in self.request["modules"].values() if each == path), "")
        return runpy.run_module(name, JSON_WORDS) if "." in name else runpy.run_path(path, JSON_WORDS)

    def record_module(self, module: Any, wanted: set[str]) -> None:
        """Record the models, functions and methods that a module defines."""
        for name, thing in list(vars(module).items()):
            if getattr(thing, "__module__", None) != module.__name__:
                continue
            if inspect.isclass(thing) and not self.record_model(thing):
                for member in dir(thing):
                    self.record_function(module, thing, member, wanted)
            elif inspect.isfunction(thing):
                self.record_function(module, None, name, wanted)

    def record_function(self, module: Any, cls: Any, name: str, wanted: set[str]) -> None:
        """Record a function or a method, if it has `@mcp_service` or its name is in `wanted`."""
        function = getattr(cls or module, name, None)
        if not (inspect.isfunction(function) or inspect.ismethod(function)):
            return
        decorator = decorator_of(function)
        if decorator is None and name not in wanted:
            return
        hints: dict[str, Any] = {}
        with contextlib.suppress(Exception):  # a name that is imported only for type checkers
            hints = typing.get_type_hints(function)
        parameters = list(inspect.signature(function).parameters.values())
        has_self = cls is not None and inspect.isfunction(inspect.getattr_static(cls, name))
        owner = self.place(cls or function)
        self.result["functions"][f"{owner['module']}:{cls.__name__ + '.' if cls else ''}{name}"] = {
            **owner,
            "class_name": cls and cls.__name__,
            "name": name,
            "is_async": inspect.iscoroutinefunction(inspect.unwrap(function)),
            "takes_any_keyword": any(each.kind is each.VAR_KEYWORD for each in parameters),
            "parameters": {
                each.name: self.describe_parameter(each, hints.get(each.name, Any))
                for each in parameters[has_self:]
                if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
            },
            "marker": decorator,
            "is_inherited": cls is not None and name not in vars(cls),
        }

    def describe_parameter(self, parameter: inspect.Parameter, hint: Any) -> dict[str, Any]:
        is_union = str(typing.get_origin(hint)).rstrip("'>").endswith(("Union", "UnionType"))
        options = typing.get_args(hint) if is_union else (hint,)
        kinds = [
            getattr(typing.get_origin(each) or each, "__name__", "Any")
            for each in options
            if not self.record_model(each)
        ]
        described = {
            "has_default": parameter.default is not parameter.empty,
            "by_keyword": parameter.kind is not parameter.POSITIONAL_ONLY,
            "kinds": [{"NoneType": "None", "Mapping": "dict"}.get(kind, kind) for kind in kinds],
            "models": [key for key in map(self.record_model, options) if key],
        }
        for item in (
            self.record_model(typing.get_args(each)[0]) for each in options if typing.get_origin(each) is list
        ):
            described.update({"item_model": item} if item else {})
        if hasattr(parameter.default, "default_factory") and hasattr(parameter.default, "is_required"):  # a `Field()`
            described["has_default"] = not parameter.default.is_required()
        with contextlib.suppress(TypeError, ValueError):
            described["default"] = json.loads(json.dumps(parameter.default, allow_nan=False))
        return described

    def record_model(self, cls: Any) -> str | None:
        """Record `cls` if it is a Pydantic model of the project's, and return its key.

        Return None for anything else.
        """
        if getattr(cls, "__pydantic_root_model__", False):  # JSON gives it as its root, and not as an object
            return None
        if not (inspect.isclass(cls) and hasattr(cls, "model_json_schema") and self.place(cls)["module"]):
            return None
        cls = getattr(cls, "__pydantic_generic_metadata__", {}).get("origin") or cls  # Page, not Page[int]
        key = f"{self.place(cls)['module']}:{cls.__name__}"
        if key not in self.result["models"]:
            lineage = [f"{self.place(base)['module']}:{base.__name__}" for base in cls.__mro__]
            self.result["models"][key] = {**self.place(cls), "name": cls.__name__, "lineage": lineage}
            with contextlib.suppress(Exception):
                self.result["models"][key]["schema"] = json.loads(json.dumps(cls.model_json_schema()))
        return key

    def place(self, thing: Any) -> dict[str, Any]:
        """Return the module, the file and the line of a class or a function."""
        path = getattr(sys.modules.get(thing.__module__), "__file__", None)
        line = getattr(getattr(thing, "__code__", None), "co_firstlineno", 1)
        return {"module": self.names.get(path, ""), "place": {"file": str(path), "line": line}}


def strings_in(value: Any) -> set[str]:
    """Return the strings in a JSON value, at any depth. Keys are left out."""
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return {value} if isinstance(value, str) else set().union(*map(strings_in, children))


def decorator_of(function: Any) -> dict[str, Any] | None:
    """Return the arguments of a function's `@mcp_service`, or None if it has none.

    They come from Parley's own decorator, or from the MCP_SERVICE_REGISTRY that a project's own decorator fills.
    """
    options = getattr(function, "__mcp_service__", None)
    for module in list(sys.modules.values()) if options is None else ():
        registry = getattr(module, "__dict__", {}).get("MCP_SERVICE_REGISTRY")
        for key, entry in registry.items() if isinstance(registry, dict) else ():
            held = isinstance(entry, dict) and any(
                each is inspect.unwrap(function) or each is function for each in entry.values()
            )
            if isinstance(entry, dict) and (held or str(key).endswith(function.__qualname__)):
                options = entry
    if options is None:
        return None
    return {key: options[key] for key in MARKER_KEYS if options.get(key) and isinstance(options[key], str)}


def provide_parley_module() -> None:
    """Make `from parley import mcp_service` work where the project's environment does not have Parley."""

    def mcp_service(tool_name: Any = None, **options: Any) -> Any:
        def mark(function: Any) -> Any:
            getattr(function, "__func__", function).__dict__["__mcp_service__"] = {"tool_name": tool_name, **options}
            return function

        return mark if isinstance(tool_name, (str, type(None))) else mark(tool_name)

    if importlib.util.find_spec("parley") is None:
        module = types.ModuleType("parley")
        vars(module).update(mcp_service=mcp_service, service=module)
        sys.modules["parley"] = sys.modules["parley.service"] = module


if __name__ == "__main__":
    request_path, result_path = map(Path, sys.argv[1:3])
    probe = Probe(json.loads(request_path.read_text("utf-8")))
    sys.path[:0] = probe.request["path"]
    sys.dont_write_bytecode = True
    sys.argv = sys.argv[:1]
    provide_parley_module()
    probe.run()
    result_path.write_text(json.dumps(probe.result), "utf-8")
