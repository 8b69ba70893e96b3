"""Builds the Go dashboard of examples/."""

import subprocess

from go_types import DASHBOARD
from project_tools import FOLDER


def build_dashboard(folder):
    """Vet and build the dashboard, and return its path in `folder`."""
    env = {"HOME": str(folder), "PATH": f"{FOLDER / 'conda/bin'}:/usr/bin:/bin", "GOTOOLCHAIN": "local"}
    env["GOCACHE"] = str(FOLDER / "go-cache")
    for arguments in (["vet"], ["build", "-buildvcs=false", "-o", folder / "dashboard"]):
        subprocess.run(["go", *arguments, "."], cwd=DASHBOARD, env=env, check=True)
    return folder / "dashboard"
