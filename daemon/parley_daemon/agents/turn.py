"""What a runner is given: the question, and the way to start the CLI for it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from parley_daemon.agents.attached import Attached
from parley_daemon.agents.output.patience import Patience
from parley_daemon.system.sandbox.view import WorkspaceView
from parley_daemon.system.sandbox.walls import Walls
from parley_protocol.agents import RunOptions
from parley_protocol.handshake import Access


class Turn(Struct, frozen=True, kw_only=True):
    """One question to one agent."""

    prompt: str
    cwd: Path
    env: Mapping[str, str]
    """The CLI's environment, already cleaned of what it must not inherit."""
    access: Access = "read"
    model: str | None = None
    options: RunOptions = RunOptions()
    """The request's, with the agent's own `timeout` and `effort` where it gave none."""
    args: Sequence[str] = ()
    """The request's own flags, already checked."""
    resume: str | None = None
    """The CLI's own id of the conversation to continue."""
    container: bool = False
    """Whether gemini is to run in its own container sandbox."""
    debug: bool = False
    with_notes: bool = True
    """Whether the agent gets the notes of the project and of the user, such as GEMINI.md."""
    shell: bool = False
    """Whether the agent is to have a confined shell. `Confinement` takes this back where it cannot be had."""
    workspace: WorkspaceView | None = None
    """The private copy to work in, in place of the checkout that has `cwd`."""
    walls: Walls | None = None
    patience: Patience = Patience()
    attached: Sequence[Attached] = ()

    @property
    def images(self) -> list[Attached]:
        return [each for each in self.attached if each.image_type]

    @property
    def has_long_texts(self) -> bool:
        return len(self.images) < len(self.attached)

    def attached_files(self, folder: Path) -> dict[Path, Attached]:
        """Return the attachments by their paths in the private folder of a one-shot run."""
        return {each.path_in(folder, number): each for number, each in enumerate(self.attached, 1)}

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    def on_disk(self, path: Path) -> Path:
        """Return where the daemon finds what the agent sees at `path`."""
        return self.workspace.in_copy(path) if self.workspace else path

    def in_checkout(self, path: Path) -> Path:
        """Return the user's own counterpart of a path that the agent sees."""
        return self.workspace.in_original(path) if self.workspace else path


class Launch(Struct, kw_only=True):
    """How to start a CLI. `files` are written before it starts, readable by the user alone."""

    args: list[str]
    stdin: str = ""
    env: dict[str, str] = {}
    files: dict[Path, str] = {}
    programs: dict[Path, str] = {}
    """Files that can be run, too."""
    links: dict[Path, Path] = {}
    """Symbolic links to make, each with its target."""
    stand_in: Path | None = None
    """A folder of those files and links that takes the place of the CLI's own, and that it must be able to write."""
