"""Where a folder lies in its repository."""

from pathlib import Path


def folders_to_root(folder: Path) -> list[Path]:
    """Return `folder` and those above it as far as its repository's root, or `folder` alone outside any."""
    lineage = [folder, *folder.parents]
    root = next((index for index, each in enumerate(lineage) if (each / ".git").exists()), 0)
    return lineage[: root + 1]
