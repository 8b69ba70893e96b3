"""Gets Parley's code into the Python processes of a check, by way of PYTHONPATH."""

import re
import shlex

from parley_daemon.steps.collecting.runner import IN_TEST, Injection

PACKAGE = "python/parley_collecting"
"""Where a runner's injected module goes."""

_ASSIGNMENT = re.compile(r"(?:^|(?<=[\s;&(]))PYTHONPATH=(?=[^\s;&])(?!''|\"\")")
# As in `PYTHONPATH ?= src`, `${PYTHONPATH:-src}` or `src:$PYTHONPATH`, and in a variable that make does not export.
_DEPENDS_ON_BEING_UNSET = re.compile(r"\$[({]?PYTHONPATH|PYTHONPATH\s*[?+]=|^PYTHONPATH(\s*:+|\s+)=", re.M)
# In tox.ini, and in tox's TOML. In an older tox, an override of `pass_env` would hide the user's `passenv`.
_TOX_KEYS = ("testenv.passenv", "env_run_base.pass_env")
_STARTERS = ("pytest", "python", "python3", "uv", "poetry", "coverage")
_KEEP_ON_PATH = f"""case ${IN_TEST}:$PYTHONPATH: in
    *":$folder/python:"* | [!:]*) ;;
    *) export PYTHONPATH="$folder/python${{PYTHONPATH:+:$PYTHONPATH}}" ;;
esac
exec "$real" "$@\""""


def put_on_python_path(injection: Injection) -> None:
    """Put the injection's folder `python` on PYTHONPATH, also where the check sets that variable itself.

    Where the check would go another way if it found the variable set, only wrappers of the usual programs set it.
    """
    if f"{PACKAGE}/__init__.py" in injection.files:
        return
    injection.files[f"{PACKAGE}/__init__.py"] = ""
    injection.add_code(f"{PACKAGE}/event_file.py", "event_file.py")
    folder = str(injection.folder / "python")
    is_set_by_the_user = bool(injection.env.get("PYTHONPATH"))
    if is_set_by_the_user or not _DEPENDS_ON_BEING_UNSET.search(injection.scripts):
        injection.prepend("PYTHONPATH", folder, ":")
    add_plugin(injection, "tox", "tox_plugin")
    # For a tox that ignores PYTHONPATH, as pipx may start it. No folder of the user's may get in this way.
    if not is_set_by_the_user and "PYTHONPATH" not in injection.scripts:
        for key in _TOX_KEYS:
            injection.prepend("TOX_OVERRIDE", f"{key}+=PYTHONPATH,{IN_TEST}", ";")
    injection.command = _ASSIGNMENT.sub(lambda _: f"PYTHONPATH={shlex.quote(folder)}:", injection.command)
    for program in _STARTERS if "PYTHONPATH" in injection.scripts else ():
        injection.wrap(program, _KEEP_ON_PATH)


def add_plugin(injection: Injection, group: str, module: str) -> None:
    """Add a module from the folder `injected`, and the metadata that names it as an entry point in that group."""
    injection.add_code(f"{PACKAGE}/{module}.py", f"{module}.py")
    metadata = f"python/parley_{module}-1.0.dist-info"
    injection.files[f"{metadata}/METADATA"] = f"Metadata-Version: 2.1\nName: parley_{module}\nVersion: 1.0\n"
    injection.files[f"{metadata}/entry_points.txt"] = f"[{group}]\nparley = parley_collecting.{module}\n"
