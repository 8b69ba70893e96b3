"""The plugin's skill, as a file of its own for a host that reads skills."""

import contextlib
from importlib import resources
from pathlib import Path

from parley_common.documents import unreadable

_MARK = "<!-- `parley install` replaces this file. Take this line out to keep your own edits. -->"


class SkillFile:
    """One host's copy of the skill. `put` and `remove` plan an edit, unless the user has made the file their own."""

    def __init__(self, skills: Path) -> None:
        self.path = skills / "parley/SKILL.md"
        self.edits: list[str] = []
        self._wanted: str | None = None
        self._present: str | None = None
        with contextlib.suppress(OSError):
            self._present = self.path.read_text("utf-8", "replace")

    def put(self) -> None:
        skill = (resources.files("parley") / "plugin/skills/parley/SKILL.md").read_text("utf-8")
        self._wanted = f"{skill}\n{_MARK}\n"
        if self._present is None or (_MARK in self._present and self._present != self._wanted):
            self.edits.append("write the skill")

    def remove(self) -> None:
        if self._present and _MARK in self._present:
            self.edits.append("remove the skill")

    def save(self) -> Path | None:
        """Write or delete the file. It returns None because, unlike a settings file, it gets no backup."""
        try:
            if self._wanted is None:
                self.path.unlink(missing_ok=True)
                with contextlib.suppress(OSError):
                    self.path.parent.rmdir()
            else:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.write_text(self._wanted, "utf-8")
        except OSError as error:
            raise unreadable(str(self.path), error.strerror or "cannot be written", "Check its folder.") from None
        return None
