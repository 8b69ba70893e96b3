"""The `sitecustomize` of every Python process in a check. It waits for `unittest` to be imported, and then hooks it.

It hides the module of that name which the system or the project may have, so it imports that in its own place. It has
to be quick, and to be valid in any Python 3.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.path.dirname(__file__)  # noqa: PTH120 - importing pathlib would slow down every process
OLDEST_PYTHON = (3, 7)


class UnittestWatcher:
    """An import hook that leaves once `unittest` is imported. `python -m unittest` looks it up before that, too."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name != "unittest":
            return None
        from importlib.machinery import PathFinder, SourceFileLoader

        spec = PathFinder.find_spec(name)
        loader = spec.loader if spec else None
        if not isinstance(loader, SourceFileLoader):
            return None
        vars(loader)["exec_module"] = lambda module: self._import(loader, module)
        return spec

    def _import(self, loader: "Any", module: "Any") -> None:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
        del loader.exec_module
        loader.exec_module(module)
        try:  # noqa: SIM105
            __import__("parley_collecting.unittest_hook", fromlist=["install"]).install()
        except Exception:  # the project has a `unittest` or a `json` of its own, or has reset sys.path
            pass


def import_hidden_module() -> None:
    """Import the next `sitecustomize` on the path. In a Python that is too old, Parley's folder stays off the path."""
    place = sys.path.index(FOLDER)
    sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
    this_module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this_module)
        if sys.version_info >= OLDEST_PYTHON:
            sys.path.insert(place, FOLDER)


if __name__ == "sitecustomize":
    if "PARLEY_IN_TEST" not in os.environ:
        sys.meta_path.insert(0, UnittestWatcher())
    import_hidden_module()
