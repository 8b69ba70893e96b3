"""A tox plugin that puts Parley's folder on the PYTHONPATH of the commands, whatever the environment sets or passes."""

import os
from pathlib import Path
from typing import Any

import pluggy

FOLDER = str(Path(__file__).parents[1])
hook = pluggy.HookimplMarker("tox")


@hook(optionalhook=True)  # tox 3 has no such hook
def tox_before_run_commands(tox_env: Any) -> None:
    earlier = tox_env.environment_variables.get("PYTHONPATH")
    if "PARLEY_IN_TEST" not in os.environ and FOLDER not in (earlier or "").split(os.pathsep):
        tox_env.conf["set_env"].update({"PYTHONPATH": f"{FOLDER}{os.pathsep}{earlier}" if earlier else FOLDER})
