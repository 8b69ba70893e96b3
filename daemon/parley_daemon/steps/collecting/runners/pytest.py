"""pytest, also under xdist, uv, Poetry and tox.

A folder on PYTHONPATH holds a plugin, and the metadata that names it as an entry point. Where the folder gets lost, an
entry point is just not loaded, while a plugin that is named in a variable would make pytest fail.
"""

from parley_daemon.steps.collecting.python_path import PACKAGE, put_on_python_path
from parley_daemon.steps.collecting.runner import Injection, Runner


class Pytest(Runner):
    """Injects the plugin, which writes the events."""

    name = "pytest"

    def inject(self, injection: Injection) -> None:
        injection.add_settings(self.name)
        injection.add_code(f"{PACKAGE}/pytest_plugin.py", "pytest_plugin.py")
        metadata = "python/parley_pytest-1.0.dist-info"
        injection.files[f"{metadata}/METADATA"] = "Metadata-Version: 2.1\nName: parley-pytest\nVersion: 1.0\n"
        injection.files[f"{metadata}/entry_points.txt"] = "[pytest11]\nparley = parley_collecting.pytest_plugin\n"
        put_on_python_path(injection)
