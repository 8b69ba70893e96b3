"""The repository's own rules for reviewers. They are read from the base, so that a change cannot rewrite them."""

import contextlib
from collections.abc import Iterable
from pathlib import PurePosixPath

from parley_daemon.features.review.changes.diffs import as_text
from parley_daemon.workspaces.git import Git
from parley_protocol.errors import ParleyError

_NAMES = ("REVIEW.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md")
_MOST_CHARACTERS = 40_000


async def read_rules(git: Git, base: str, files: Iterable[str]) -> str:
    """Return the text of the rule files at the root and in each folder above a changed file, as `base` has them."""
    folders = {parent for file in files for parent in PurePosixPath(file).parents if ".." not in parent.parts}
    paths = [str(folder / name) for folder in sorted(folders, key=lambda each: each.parts) for name in _NAMES]
    blobs = {}
    with contextlib.suppress(ParleyError):
        blobs = await git.blobs(f"{base}:{path}" for path in paths)
    texts: dict[str, str] = {}  # the same text is often kept under several names
    for name, blob in blobs.items():
        texts.setdefault((as_text(blob) or "").strip(), name.partition(":")[2])
    rules = "\n\n".join(f"From {path}:\n{text}" for text, path in texts.items() if text)
    return rules if len(rules) <= _MOST_CHARACTERS else f"{rules[:_MOST_CHARACTERS]}\n[The rest is left out.]"
