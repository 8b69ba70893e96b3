""".venv/bin/python benchmarks/schemas.py: the registry's schemas, read from source, beside Pydantic's own."""

import contextlib
import importlib
import shutil
import sys
import warnings
from pathlib import Path

import pydantic

from harness import Figure, fresh_world, report

from support.equivalence import difference
from support.world import write

PACKAGES = {"mcp": ("mcp", "mcp_types"), "agent-client-protocol": ("acp",)}


def pydantics_schemas(folder):
    """Return Pydantic's own schema of each model that a module in `folder` defines, by `module:name`."""
    schemas = {}
    for path in sorted(folder.rglob("*.py")):
        name = ".".join(path.relative_to(folder).with_suffix("").parts).removesuffix(".__init__")
        if name.endswith("__main__") or "class " not in path.read_text("utf-8"):
            continue
        with contextlib.suppress(ImportError, SystemExit):  # it needs an extra
            for key, cls in vars(importlib.import_module(name)).items():
                is_model = isinstance(cls, type) and issubclass(cls, pydantic.BaseModel)
                if is_model and key.isidentifier() and (cls.__module__, cls.__name__) == (name, key):
                    with contextlib.suppress(pydantic.PydanticUserError):
                        schemas[f"{name}:{key}"] = cls.model_json_schema()
    return schemas


def equivalence(title, packages):
    """Return the share of the packages' models for which the registry's schema is equivalent to Pydantic's."""
    with fresh_world() as world:
        for package in packages:
            shutil.copytree(Path(importlib.import_module(package).__file__).parent, world.project / package)
        params = {
            "server_name": "models",
            "tools": str(write(world.project / "tools.json", [])),
            "types": list(map(str, world.project.rglob("*.py"))),
        }
        ours = world.client().call("registry.context", params)["context"]["models"]
        theirs = pydantics_schemas(world.project)
    same = 0
    for key, schema in theirs.items():
        found = difference(ours[key]["schema"], schema) if key in ours else "it was not found"
        if found:
            print(f"{key}: {found[:300]}", file=sys.stderr)
        same += not found
    measure = f"Models of `{title}` with an equivalent schema"
    return Figure(measure, f"{same:,}", f"Pydantic: {len(theirs):,}", same / len(theirs), "at least", 0.99, unit="%")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report([equivalence(title, packages) for title, packages in PACKAGES.items()])
