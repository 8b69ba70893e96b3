"""Edits config.toml, keeping the rest of the file as the user wrote it.

An edit is made on the text, and is written only if the file then means exactly what was intended.
"""

from collections.abc import Mapping
from typing import Any

from parley_common.config_reading import project_table
from parley_common.documents import read_text, read_toml, unreadable
from parley_common.home import Home
from parley_common.toml_edits import set_keys
from parley_daemon.system.disk.files import replace_file
from parley_protocol.codec import repair
from parley_protocol.errors import ParleyError


class ConfigEdit:
    """config.toml as it is now, for one edit of the tables under `parent`, such as "agents"."""

    def __init__(self, home: Home, parent: str) -> None:
        self._path = home.config.resolve()  # it may be a link into dotfiles
        self._data = home.config_bytes()
        self._parent = parent
        self._document = read_toml(self._data, str(self._path))
        self.text = read_text(self._data, str(self._path))
        tables = self._document.get(parent)
        self.tables: dict[str, Any] = tables if isinstance(tables, dict) else {}

    def write(self, text: str, tables: Mapping[str, Any], problem: str) -> None:
        """Replace the file with `text`, which must differ only in having those `tables`. Else raise with `problem`."""
        edited = repair(text).replace("\n", "\r\n" if b"\r" in self._data else "\n").encode()
        try:
            outcome: dict[str, Any] = {self._parent: {}} | read_toml(edited, "")
        except ParleyError:
            outcome = {}
        if outcome != {**self._document, self._parent: tables}:
            raise unreadable(str(self._path), problem, "Edit it by hand.")
        replace_file(self._path, edited, mode=0o600)


def set_project_keys(home: Home, folder: str, keys: Mapping[str, Any]) -> bool:
    """Set keys in a project's table, which is added if need be. Return whether that changed anything."""
    edit = ConfigEdit(home, "projects")
    before = edit.tables.get(folder)
    after = {**(before if isinstance(before, dict) else {}), **keys}
    if after == before:
        return False
    problem = f"`check` cannot be set, since its projects are not written as tables like [{project_table(folder)}]"
    edit.write(set_keys(edit.text, "projects", folder, keys), edit.tables | {folder: after}, problem)
    return True
