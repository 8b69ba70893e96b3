"""pytest, also under xdist, uv, Poetry and tox.

A folder on PYTHONPATH holds a plugin, and the metadata that names it as an entry point. Where the folder gets lost, an
entry point is just not loaded, while a plugin that is named in a variable would make pytest fail.
"""

from parley_daemon.steps.collecting.python_path import add_plugin, put_on_python_path
from parley_daemon.steps.collecting.runner import Injection, Runner


class Pytest(Runner):
    """Injects the plugin, which writes the events."""

    name = "pytest"

    def inject(self, injection: Injection) -> None:
        injection.add_settings(self.name)
        add_plugin(injection, "pytest11", "pytest_plugin")
        put_on_python_path(injection)
