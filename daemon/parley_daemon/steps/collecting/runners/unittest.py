"""Python's unittest, and what is built on its text runner, such as Django's `manage.py test`.

unittest has no plugins. So a `sitecustomize` on PYTHONPATH waits until it is imported, and then wraps its runner.
"""

from parley_daemon.steps.collecting.python_path import PACKAGE, put_on_python_path
from parley_daemon.steps.collecting.runner import Injection, Runner


class Unittest(Runner):
    """Injects the hook, which writes the events."""

    name = "unittest"

    def inject(self, injection: Injection) -> None:
        injection.add_settings(self.name)
        injection.add_code("python/sitecustomize.py", "python_startup.py")
        injection.add_code(f"{PACKAGE}/unittest_hook.py", "unittest_hook.py")
        put_on_python_path(injection)
