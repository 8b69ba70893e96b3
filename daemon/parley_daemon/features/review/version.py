"""The version of the code that one round of a review is about."""

from msgspec import Struct

from parley_daemon.features.review.changes.parts import Changes


class Version(Struct, frozen=True, kw_only=True):
    """Some changes, and the trees on both sides. A review that makes no copy has no trees."""

    changes: Changes
    round: int = 1
    tree: str = ""
    base: str = ""
    """The tree before the user's change, in every round. It is "" where that is not known."""

    def step(self, name: str) -> str:
        """Return a step's name that no other round has."""
        return name if self.round == 1 else f"{name} in round {self.round}"
