"""Gets Parley's code into the Python processes of a check, by way of PYTHONPATH."""

import re
import shlex

from parley_daemon.steps.collecting.runner import IN_TEST, Injection

PACKAGE = "python/parley_collecting"
"""Where a runner's injected module goes."""

_ASSIGNMENT = re.compile(r"(?:^|(?<=[\s;&(]))PYTHONPATH=(?=[^\s;&])(?!''|\"\")")
# As in `PYTHONPATH ?= src`, `${PYTHONPATH:-src}` or `src:$PYTHONPATH`, and in a variable that make does not export.
_DEPENDS_ON_BEING_UNSET = re.compile(r"\$[({]?PYTHONPATH|PYTHONPATH\s*[?+]=|^PYTHONPATH(\s*:+|\s+)=", re.M)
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
    if not is_set_by_the_user:  # or the user's folders would get into tox's environments too
        for section in ("testenv", "env_run_base"):  # tox.ini, and tox's TOML
            injection.prepend("TOX_OVERRIDE", f"{section}.pass_env+=PYTHONPATH,{IN_TEST}", ";")
    injection.command = _ASSIGNMENT.sub(lambda _: f"PYTHONPATH={shlex.quote(folder)}:", injection.command)
    for program in _STARTERS if "PYTHONPATH" in injection.scripts else ():
        injection.wrap(program, _KEEP_ON_PATH)
