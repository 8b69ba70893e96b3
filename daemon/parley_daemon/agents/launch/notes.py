"""Notes for agents, such as AGENTS.md. A CLI leaves them out in a folder that it does not trust, so Parley sends them.

A link or an import is followed only to Markdown inside the repository: else it could send any file to the provider.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from parley_common.documents import read_any_text
from parley_common.markdown import fenced_lines
from parley_daemon.agents.launch.cli_settings import read_small_file
from parley_daemon.agents.turn import Turn
from parley_daemon.system.repository import folders_to_root

_MOST_CHARACTERS = 64_000
_DEEPEST_IMPORT = 5
_MOST_FILES = 100
_IMPORT = re.compile(r"(?<!\S)@(\S*\w)")
_MARKDOWN = (".md", ".mdx", ".markdown")


class Notes:
    """Gathers the notes of one turn. `has_refused` says that a link or an import led where it must not."""

    def __init__(self, turn: Turn) -> None:
        self.has_refused = False
        self._turn = turn
        self._texts: list[str] = []
        self._seen: set[Path] = set()

    def add_users(self, path: Path) -> None:
        """Add the user's own notes, which may be a link into their dotfiles, and may import from anywhere."""
        self._add(path, Path("/"), "The user's notes", 0)

    def add_projects(self, *choices: Sequence[str]) -> None:
        """Add the project's notes, from the repository's root down to the turn's folder.

        Each choice is a list of names, of which the first that a folder has is taken.
        """
        folders = folders_to_root(self._turn.on_disk(self._turn.cwd))
        for folder in reversed(folders):
            for names in choices:
                present = [folder / name for name in names if os.path.lexists(folder / name)]
                for path in present[:1]:
                    self._add(path, folders[-1], "The project's notes", 0)

    def text(self) -> str:
        """Return the notes as they go before the prompt.

        Where there is too much, the longest are cut, so that a long file does not crowd out a folder's own.
        """
        room = _MOST_CHARACTERS
        texts = list(self._texts)
        for done, place in enumerate(sorted(range(len(texts)), key=lambda each: len(texts[each]))):
            share = room // (len(texts) - done)
            room -= min(share, len(texts[place]))
            if len(texts[place]) > share:
                texts[place] = f"{texts[place][:share]}\n[The rest is left out.]"
        text = "\n\n".join(texts)
        return text and f"{text}\n\n(End of the notes.)"

    def _add(self, path: Path, root: Path, heading: str, depth: int) -> None:
        """Add one file and those that it imports, unless it lies outside `root`."""
        real = Path(os.path.realpath(path))
        if real in self._seen or len(self._seen) >= _MOST_FILES or not os.path.isfile(real):  # noqa: PTH113 - never raises
            return
        is_named_by_the_cli = real == path and not depth
        if not real.is_relative_to(root) or not (is_named_by_the_cli or real.suffix.lower() in _MARKDOWN):
            self.has_refused = True
            return
        self._seen.add(real)
        text = (read_any_text(read_small_file(real)) or "").strip()[: _MOST_CHARACTERS + 1]
        if text:
            self._texts.append(f"{heading} for you, from {self._turn.in_checkout(path)}:\n\n{text}")
        prose = [line for line, fence in fenced_lines(text) if not fence] if depth < _DEEPEST_IMPORT else []
        for name in _IMPORT.findall("\n".join(prose))[:_MOST_FILES]:
            imported = re.sub("^~", lambda _: str(self._turn.home), name)
            self._add(path.parent / imported, root, heading, depth + 1)
