"""What the parameters of all methods have in common."""

from msgspec import Struct


class Params(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of every method's parameters: a field that the daemon does not know is refused by name."""
