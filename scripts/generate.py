"""Writes `schemas/` from the declarations in `parley_protocol`. Run it with `.venv/bin/python`."""

from pathlib import Path

from parley_protocol import schemas

FOLDER = Path(__file__).resolve().parent.parent / "schemas"

if __name__ == "__main__":
    for stale in FOLDER.glob("*.json"):
        stale.unlink()
    for name, text in schemas.generate().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
