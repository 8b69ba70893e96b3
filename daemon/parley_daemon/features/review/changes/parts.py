"""The changes to review, packed into parts that an agent can take in."""

from parley_daemon.features.review.changes.diffs import in_pieces
from parley_daemon.features.review.changes.gathering import Gathered

PART_CHARACTERS = 120_000
MOST_PARTS = 32


class Changes:
    """The patches of a review, packed into parts.

    Each of `parts` maps files to their patches, and a large file is spread over several parts. `unread` has the files
    that ought to be reviewed but are not, and `left_out` has those and the ones that need no review, each with the
    reason.
    """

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
        """Put a patch into the first part that has room for it, or into a new part.

        Return False if neither is possible.
        """
        index = next((n for n, size in enumerate(self._sizes) if size + len(patch) <= PART_CHARACTERS), len(self.parts))
        if index == MOST_PARTS:
            return False
        if index == len(self.parts):
            self.parts.append({})
            self._sizes.append(0)
        self.parts[index][file] = self.parts[index].get(file, "") + patch
        self._sizes[index] += len(patch)
        return True
