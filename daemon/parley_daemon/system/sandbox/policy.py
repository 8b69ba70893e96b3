"""What a sandbox allows, and the interface of the programs that can enforce that."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, Literal

from msgspec import Struct

Overlays = Literal["backend", "launcher"] | None

_NO_NESTING = (
    "No sandbox can start inside it, as under Ubuntu's AppArmor profile. So codex, and claude or gemini as a delegate, "
    "are held only by their own flags and sandbox. Their commands are still confined. A qwen delegate gets no shell."
)
_NO_MOUNTS = "It cannot show a copy at your checkout's path, so a tool that has stored that path may fail in a check."
_NO_OWN_LOOPBACK = (
    "It has no loopback of its own, so a test cannot listen on a TCP port. `network = true` in the project's table "
    "allows that, and also opens every service of this computer to the tests."
)
_SHOWS_ENVIRONMENTS = "A command in it can read the environment of your other processes, and any keys there."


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
    """`source` is shown at `target`.

    "read" and "write" show it as it is. "own" is a folder of Parley's that may be written, and is made if need be. In
    an "overlay", `source` is only read, and what is written goes to `upper`, which is such a folder too.
    """

    source: Path
    target: Path
    mode: Literal["read", "write", "own", "overlay"]
    upper: Path | None = None
    absent: tuple[Path, ...] = ()
    """In an overlay, the paths from `source` that are not shown."""
    links: dict[str, Path] = {}
    """In an own folder, the links that it starts with."""

    @property
    def own_folder(self) -> Path | None:
        """The folder of Parley's that takes what is written here, if any."""
        return self.source if self.mode == "own" else self.upper


class Policy(Struct, frozen=True, kw_only=True):
    """Everything can be read and nothing written, but for what is listed. The rule for the longer path wins."""

    cwd: Path
    tmp: Path
    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    """Needed only inside a folder that is hidden, or that is private as /tmp is."""
    expected: tuple[Path, ...] = ()
    """Can be read too. Like `tmp`, these need not exist until the command starts."""
    reachable: tuple[Path, ...] = ()
    """Can be read by these very names, even where links lead through a private folder."""
    hidden: tuple[Path, ...] = ()
    state: tuple[StateFolder, ...] = ()
    mounts: tuple[Mount, ...] = ()
    """Only for a back end that `can_mount`."""
    writes_to_disk: bool = False
    """Whether nothing can be written in memory. A back end that `can_mount` then shows `tmp` at /tmp and /dev/shm."""
    network: bool = False
    domains: tuple[str, ...] = ()
    """All that `network` reaches, with a back end that can only allow it by name."""
    ports: tuple[int, ...] = ()
    """The ports of the host's loopback to open, with a back end that shares that loopback."""
    own_sockets: tuple[Path, ...] = ()
    """Where it may make Unix sockets besides `tmp`, with a back end that must be told."""
    keyring: bool = False
    """Whether the sockets of the user's keyrings can be reached."""
    holds_sandboxes: bool = False
    is_nested: bool = False


class Wrapping(Struct, frozen=True):
    """How to start a command under a policy: the words before it, files to write first, and further variables."""

    argv: list[str]
    files: dict[Path, str] = {}
    env: dict[str, str] = {}
    sockets: dict[int, Path] = {}
    """The sockets that `argv` covers, by where each one's three words begin. If one has gone, those words must too."""


class Backend(ABC):
    """A program that can enforce a policy."""

    name: ClassVar[str]
    program: ClassVar[str]
    suits_agents: ClassVar[bool]
    """Whether a built-in agent can run in it: it starts quickly, and leaves the network alone."""

    can_mount: ClassVar[bool] = False

    def __init__(self, executable: str, search_path: str) -> None:
        self.executable = executable
        self.search_path = search_path
        # `Probe` sets these to what it finds on this machine.
        self.overlays: Overlays = None
        """Who mounts overlays, if they work here."""
        self.has_own_loopback = True
        """If not, a command's own servers and the host's can only be allowed or refused together."""
        self.can_nest = False
        """Whether another sandbox can start inside it."""
        self.hides_environments = True
        """Whether it keeps a command from reading the environment of the user's other processes."""

    @property
    def weaknesses(self) -> list[str]:
        """What it cannot give on this machine, and what follows from that, for the user to read."""
        found = {
            _NO_NESTING: self.suits_agents and not self.can_nest,
            _NO_MOUNTS: not self.can_mount,
            _NO_OWN_LOOPBACK: not self.has_own_loopback,
            _SHOWS_ENVIRONMENTS: not self.hides_environments,
        }
        return [sentence for sentence, applies in found.items() if applies]

    @abstractmethod
    def wrap(self, policy: Policy, folder: Path) -> Wrapping:
        """Return how to start a command under `policy`. It reads the disk, and makes the mounts' own folders.

        Any files that it needs go in `folder`, which the command must not be able to write.
        """
