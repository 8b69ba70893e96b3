""".venv/bin/python scripts/generate.py: writes all that follows from the declarations in `parley_protocol`."""

from pathlib import Path

import freezing
import go_types
import python_types
import schema_files
import typescript_types
from parley_protocol import openrpc
from toolchain import ROOT

SCHEMAS = ROOT / "schemas"
FROZEN = SCHEMAS / "frozen"


def generated() -> dict[Path, str]:
    """Return the text that each generated file should have, by its path."""
    files = {SCHEMAS / name: text for name, text in schema_files.generate().items()}
    files[ROOT / "clients/typescript/src/protocol.ts"] = typescript_types.render(openrpc.document())
    files[ROOT / "clients/typescript/src/facts.ts"] = typescript_types.render_facts(openrpc.document())
    files[ROOT / "clients/python/parley/shared_options.py"] = python_types.render()
    return files


if __name__ == "__main__":
    for stale in SCHEMAS.glob("*.json"):
        stale.unlink()
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
    go_types.write(go_types.DASHBOARD)
    for part, version in freezing.CURRENT.items():
        if not (path := FROZEN / f"{part}-{version}.txt").exists():
            path.write_text("\n".join(sorted(freezing.facts_of(part, freezing.read_schemas(SCHEMAS)))) + "\n")
