"""pytest, also under xdist, uv, Poetry and tox.

A folder on PYTHONPATH holds a plugin, and the metadata that names it as an entry point. Where the folder gets lost, an
entry point is just not loaded, while a plugin that is named in a variable would make pytest fail.
"""

import re
import shlex

from parley_daemon.steps.collecting.runner import IN_TEST, Injection, Runner

_ASSIGNMENT = re.compile(r"(?:^|(?<=[\s;&(]))PYTHONPATH=(?=[^\s;&])(?!''|\"\")")
_STARTERS = ("pytest", "python", "python3", "uv", "poetry", "coverage")
_KEEP_ON_PATH = """case ":$PYTHONPATH:" in
    *":$folder/python:"*) ;;
    *) export PYTHONPATH="$folder/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
exec "$real" "$@\""""


class Pytest(Runner):
    """Injects the plugin, which writes the events."""

    name = "pytest"

    def inject(self, injection: Injection) -> None:
        injection.add_settings(self.name)
        injection.add_code("python/parley_pytest.py", "pytest_plugin.py")
        metadata = "python/parley_pytest-1.0.dist-info"
        injection.files[f"{metadata}/METADATA"] = "Metadata-Version: 2.1\nName: parley-pytest\nVersion: 1.0\n"
        injection.files[f"{metadata}/entry_points.txt"] = "[pytest11]\nparley = parley_pytest\n"
        put_on_python_path(injection)


def put_on_python_path(injection: Injection) -> None:
    """Put the injection's folder `python` on PYTHONPATH, also where the check sets that variable itself."""
    folder = str(injection.folder / "python")
    if injection.variables.get("PYTHONPATH", "").startswith(folder):
        return
    injection.prepend("PYTHONPATH", folder, ":")
    for section in ("testenv", "env_run_base"):  # tox.ini, and tox's TOML
        injection.prepend("TOX_OVERRIDE", f"{section}.pass_env+=PYTHONPATH,{IN_TEST}", ";")
    is_set_by_a_script = "PYTHONPATH" in injection.scripts.replace(injection.command, "")
    injection.command = _ASSIGNMENT.sub(lambda _: f"PYTHONPATH={shlex.quote(folder)}:", injection.command)
    for program in _STARTERS if is_set_by_a_script else ():
        injection.wrap(program, _KEEP_ON_PATH)
