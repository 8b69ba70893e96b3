"""The changes to review, packed into parts that an agent can take in."""

from parley_daemon.features.review.diffs import in_pieces
from parley_daemon.features.review.gathering import Gathered

PART_CHARACTERS = 120_000
MOST_PARTS = 32


class Changes:
    """Each part has patches by file. A large file is spread over several. `unread` has the text that is in none."""

    def __init__(self, found: Gathered) -> None:
        self.patches = found.patches
        self.unread = dict(found.unread)
        self.parts: list[dict[str, str]] = []
        self._sizes: list[int] = []
        for file, patch in found.patches.items():
            pieces = in_pieces(patch, PART_CHARACTERS)
            if pieces is None:
                self.unread[file] = "it has a line that is too long"
            elif not all(self._add(file, piece) for piece in pieces):
                self.unread[file] = "no room left in this review"
        self.left_out = found.left_out | self.unread

    def _add(self, file: str, patch: str) -> bool:
        place = next((n for n, size in enumerate(self._sizes) if size + len(patch) <= PART_CHARACTERS), len(self.parts))
        if place == MOST_PARTS:
            return False
        if place == len(self.parts):
            self.parts.append({})
            self._sizes.append(0)
        self.parts[place][file] = self.parts[place].get(file, "") + patch
        self._sizes[place] += len(patch)
        return True
