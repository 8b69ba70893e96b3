"""What a sandbox allows, and the interface of the programs that can enforce that."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, Literal

from msgspec import Struct


class StateFolder(Struct, frozen=True):
    """A program's own folder, in which it can keep its sessions but cannot change its settings.

    What is there can be read. What the program adds is thrown away, and only `kept` can really be written.
    """

    path: Path
    kept: tuple[str, ...] = ()
    """A name that ends in a slash is a folder, and is made if need be."""
    fresh: tuple[str, ...] = ()
    """Patterns of the names that the program writes, and can start without."""
    is_shared: bool = False
    """Whether new files are real too. A program needs that to share a lock file, or to rename over a kept one."""


class Mount(Struct, frozen=True):
    """`source` is shown at `target`. In an "overlay" writes work and are thrown away; "empty" is a blank one."""

    source: Path
    target: Path
    mode: Literal["read", "write", "overlay", "empty"]


class Policy(Struct, frozen=True, kw_only=True):
    """Everything can be read and nothing written, but for what is listed. The rule for the longer path wins."""

    cwd: Path
    tmp: Path
    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    """Needed only inside a folder that is hidden, or that is private as /tmp is."""
    hidden: tuple[Path, ...] = ()
    caches: tuple[Path, ...] = ()
    """Can be read, and written without effect."""
    state: tuple[StateFolder, ...] = ()
    mounts: tuple[Mount, ...] = ()
    """Only for a back end that `can_mount`."""
    network: bool = False
    domains: tuple[str, ...] = ()
    """All that `network` reaches, with a back end that can only allow it by name."""
    keyring: bool = False
    """Whether the sockets of the user's keyrings can be reached."""
    holds_sandboxes: bool = False
    is_nested: bool = False


class Wrapping(Struct, frozen=True):
    """How to start a command under a policy: the words before it, files to write first, and further variables."""

    argv: list[str]
    files: dict[Path, str] = {}
    env: dict[str, str] = {}


class Backend(ABC):
    """A program that can enforce a policy."""

    name: ClassVar[str]
    program: ClassVar[str]
    suits_agents: ClassVar[bool]
    """Whether a built-in agent can run in it: it starts quickly, leaves the network alone, and can be nested."""

    can_mount: ClassVar[bool] = False

    def __init__(self, executable: str, search_path: str) -> None:
        self.executable = executable
        self.search_path = search_path
        self.has_overlays = False
        """Whether `Policy.caches` works. It is set when the back end has proved that."""

    @abstractmethod
    def wrap(self, policy: Policy, folder: Path) -> Wrapping:
        """Return how to start a command under `policy`. It reads the disk.

        Any files that it needs go in `folder`, which the command must not be able to write.
        """
