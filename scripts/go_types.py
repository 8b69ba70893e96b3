"""The Go dashboard's types, which quicktype generates from the bundled schema."""

import shlex
import subprocess
from pathlib import Path

from toolchain import ROOT, TOOLS

DASHBOARD = ROOT / "examples/dashboard"
_QUICKTYPE = ROOT / "clients/typescript/node_modules/.bin/quicktype"


def write(folder: Path) -> None:
    """Run the example's `go:generate` line with the installed quicktype, and put parley.go in `folder`."""
    line = next(each for each in (DASHBOARD / "main.go").read_text("utf-8").splitlines() if "go:generate" in each)
    arguments = [str(folder / word) if word == "parley.go" else word for word in shlex.split(line)[3:]]
    subprocess.run([TOOLS / "bin/node", _QUICKTYPE, *arguments], cwd=DASHBOARD, check=True)
