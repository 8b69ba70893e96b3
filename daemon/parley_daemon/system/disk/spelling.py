"""Names on a disk that ignores case, as a Mac's does. There `myapp` leads to `MyApp`, unknown to `realpath`."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path


def folded(name: str) -> str:
    """Return what all the spellings of a name have in common, that such a disk takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def twins_among(paths: Iterable[str]) -> set[str]:
    """Return those of the paths that differ from another one only in their spelling."""
    spellings = {path: folded(path) for path in paths}
    counts = Counter(spellings.values())
    return {path for path, common in spellings.items() if counts[common] > 1}


def name_on_disk(path: Path) -> str:
    """Return the name of a file or folder as its own folder lists it. For one that is missing, it is the name given."""
    name = path.name
    if name.isascii() and (name.swapcase() == name or not os.path.lexists(path.with_name(name.swapcase()))):
        return name
    try:
        names = os.listdir(path.parent) if os.path.lexists(path) else []  # noqa: PTH208
    except OSError:
        return name
    return name if name in names else next((each for each in names if folded(each) == folded(name)), name)


def is_spelt_as_on_disk(root: Path, path: str) -> bool:
    """Return whether each part of a path from `root` has the spelling that it has on the disk, or is missing."""
    parts = path.split("/")
    return all(name_on_disk(root.joinpath(*parts[:end])) == parts[end - 1] for end in range(1, len(parts) + 1))


def real_path(path: str) -> Path:
    """Return an absolute path with its links resolved, and spelt as it is on the disk, which is how git reports it."""
    real = Path("/")
    for part in Path(os.path.realpath(path)).parts[1:]:
        real /= name_on_disk(real / part)
    return real


def ignores_case(folder: Path) -> bool:
    """Return whether the disk ignores case, given a folder of Parley's own whose name has a letter."""
    return os.path.lexists(folder.with_name(folder.name.swapcase()))
