"""What the description of a CLI consists of: `Agent`, and the parts that a subclass fills in.

A description starts nothing and writes nothing. `launch/` checks a request against it, and `runners/` runs it. Those
of its functions that take a `Turn` may read the disk.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import ClassVar, NamedTuple

from msgspec import Struct

from parley_daemon.agents.launch.arguments import may_widen_access
from parley_daemon.agents.launch.notes import Notes
from parley_daemon.agents.launch.prompts import with_instructions, without_commands
from parley_daemon.agents.output.endings import Ending
from parley_daemon.agents.output.events import Quota
from parley_daemon.agents.output.faults import classify, error_class, is_rejected_flag, suggestion_for
from parley_daemon.agents.output.readers import FaultFactory, Reader
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.turn import Launch, Turn
from parley_daemon.system.programs import find_program
from parley_daemon.system.sandbox.policy import StateFolder
from parley_protocol.agents import AgentConfig, Effort
from parley_protocol.errors import Code, ParleyError
from parley_protocol.handshake import Access


def _plain_prompt(turn: Turn) -> list[str]:
    return [without_commands(with_instructions(turn.prompt, turn.options.system_prompt))]


class OneShot(Struct, frozen=True):
    """How to run a CLI as one process for one question."""

    launch: Callable[[Turn, Path], Launch]
    """Returns how to start it, given the turn and the private folder of this run."""
    reader: Callable[[Reply, FaultFactory], Reader]
    """Makes the reader of its output."""
    expected_model: Callable[[Turn], str | None] = lambda _turn: None
    """Returns the model to report if the CLI does not say which one answered."""
    ending: Callable[[Turn, Path, Reply], Ending | None] | None = None
    """Looks in the private folder for how the model's last reply ended, where the CLI's word is not enough."""
    quota: Callable[[Turn, str], Quota | None] | None = None
    """Looks up what the CLI has recorded of its quota, given its id of the session."""


class Acp(Struct, frozen=True):
    """How to keep a CLI running, and ask it over the Agent Client Protocol. The defaults suit an unknown agent."""

    launch: Callable[[Turn, Path], Launch]
    """Returns how to start it, given the turn and the process's private folder. Equal launches share a process."""
    prompt: Callable[[Turn], list[str]] = _plain_prompt
    """Returns the text blocks of the turn's prompt."""
    suits: Callable[[Turn], bool] = lambda _turn: True
    """Returns False for a turn that only a one-shot run can take."""
    is_required: Callable[[Turn], bool] = lambda _turn: False
    """Returns True for a turn that a one-shot run cannot take. It gets ACP even if it may not share a process."""
    serves_any_folder: bool = False
    """Whether sessions in different folders can share a process. Nothing of one, such as its `.env`, may stay there."""
    takes_model_at_start: bool = False
    """Whether `launch` chooses the model. Otherwise it is set in each session."""
    modes: Mapping[Access, str] = {}
    """The session mode for each access."""
    job_files: tuple[str, ...] = ()
    """Patterns of the files about a job that the process leaves in its TMPDIR."""
    settings_files: Callable[[Turn], list[Path]] = lambda _turn: []
    """Returns the files that a process reads only when it starts."""
    model_name: Callable[[str], str] = str
    """Returns a model's name, given the CLI's id for it."""
    read_notice: Callable[[str, Reply], bool] = lambda _text, _reply: False
    """Returns True for a piece of a message that is the CLI's own, and not the model's. It may raise."""
    ending: Callable[[Turn, Path, Reply], Ending | None] | None = None
    """Looks in the private folder for how the model's last reply ended, where the CLI's word is not enough."""
    failed_calls: Callable[[Path, str, set[Path]], list[str]] | None = None
    """Looks in the private folder for a session's failed model calls. The set has the files that it has read."""
    login_prompt: str | None = None
    """What the process prints when it goes on to read a log-in code from its stdin."""


class LoginMethod(NamedTuple):
    """The log-in or key that a CLI will use. `warning` says that it is billed, though there is a subscription."""

    description: str
    warning: str | None = None


def billed_key(variable: str, *, has_subscription: bool) -> LoginMethod:
    """Describe the key in an environment variable, with a warning if it takes the place of a subscription."""
    warning = f"{variable} is set, so that key is billed in place of your subscription. Unset it to use the latter."
    return LoginMethod(f"the key in {variable}", warning if has_subscription else None)


def needs_version(oldest: str, npm_package: str) -> str:
    """Return the `upgrade_hint` of a CLI that npm installs."""
    return f"Parley needs its version {oldest} or newer: upgrade it with `npm install -g {npm_package}@latest`."


class LoginDetection(Struct, frozen=True, kw_only=True):
    """How to find out whether and how a CLI is logged in, without asking a model or reading a token."""

    status_args: tuple[str, ...] = ()
    """Arguments with which it exits with 0 if it is logged in."""
    has_key: Callable[[Turn], bool] = lambda _turn: False
    """Returns whether a log-in that `status_args` would miss seems to be set up."""
    method: Callable[[Turn], LoginMethod | None] = lambda _turn: None
    """Returns the log-in or key that it will use, if that can be told."""
    files: Callable[[Turn], list[Path]] = lambda _turn: []
    """Returns the files that a new log-in changes."""


class SandboxNeeds(Struct, frozen=True, kw_only=True):
    """What a CLI needs in order to work inside Parley's sandbox."""

    state: Callable[[Turn], list[StateFolder]] = lambda _turn: []
    """Returns where it keeps its settings, log-in and sessions. No other agent in a sandbox sees these."""
    writable: Callable[[Turn], list[Path]] = lambda _turn: []
    """Returns the other folders that it must be able to write. They are made if need be."""
    uses_keyring: Callable[[Turn], bool] = lambda _turn: False
    """Returns whether it must reach the user's keyring."""
    starts_container: Callable[[Turn], bool] = lambda _turn: False
    """Returns whether it starts a container of its own, which it cannot do from inside the sandbox."""


class Agent:
    """The description of one CLI, under one name and with the user's settings for it.

    A subclass sets the facts that hold for its CLI, and gives `one_shot`, `acp` or both. The rest is optional.
    """

    # What it is
    program: ClassVar[str] = ""
    """The command that starts it, unless the user's config names another."""
    package: ClassVar[str | None] = None
    """The Python package whose version is this agent's, where `--version` would not say."""
    install_hint: ClassVar[str]
    login_hint: ClassVar[str]
    upgrade_hint: ClassVar[str] = ""
    """Names the oldest version that works, and the command that upgrades. See `needs_version`."""
    note: ClassVar[str] = ""
    """A caveat that is shown in the list of agents."""
    only_when_named: bool = False
    """Whether it is left out when Parley chooses agents by itself."""
    is_scripted: ClassVar[bool] = False
    """Whether it only follows a script, and so does not count as an installed agent."""
    is_last_resort: ClassVar[bool] = False
    """Whether it is the default agent where no other is installed, though it is otherwise used only when named."""

    # What it can take
    reads_files: ClassVar[bool] = False
    """Whether a long text can be handed to it as a file. Otherwise that goes into the prompt."""
    takes_images: ClassVar[bool] = False
    """Whether a one-shot run takes images. Over ACP the agent itself says so."""
    efforts: ClassVar[tuple[Effort, ...]] = ()
    optional_flags: ClassVar[Mapping[str, int]] = {}
    """The flags that are not about safety, each with its number of values. One that the CLI refuses is left out."""
    max_prompt_characters: ClassVar[int | None] = None
    has_shell: ClassVar[bool] = False
    """Whether it obeys `Turn.shell`."""
    has_container: ClassVar[bool] = False
    """Whether it obeys `Turn.container`."""

    # How far it can be confined
    enforces_read_only: ClassVar[bool] = False
    """Whether the flags that Parley starts it with hold it to the turn's access."""
    safe_options: ClassVar[tuple[str, ...]] = ()
    """The only flags that a request may pass, where read-only is enforced. Each takes a value."""
    is_sandboxed_by_default: ClassVar[bool] = False
    """Whether it runs in the sandbox unasked. Set it only where `sandbox_needs` is known to be complete."""
    has_own_sandbox: ClassVar[bool] = False
    """Whether it starts a sandbox of its own even to read, and so cannot work inside one that allows no other."""
    edits_follow_links: ClassVar[bool] = False
    """Whether a link that its shell makes would let it edit outside its folder, unless it is confined itself."""

    def __init__(self, name: str, config: AgentConfig, cache: Path, config_error: str | None = None) -> None:
        self.name = name
        self.label = name
        """The name that it was asked for by, which may be NAME:MODEL."""
        self.base = name
        """The agent whose account it uses."""
        self.config = config
        self.config_error = config_error
        """What is wrong with a setting that says how to start it."""
        self.cache = cache
        self.command = config.command or self.program or name

    # What a subclass describes

    @property
    def one_shot(self) -> OneShot | None:
        """How to run it as one process for each question."""
        return None

    @property
    def acp(self) -> Acp | None:
        """How to keep it running for many questions."""
        return None

    @property
    def login(self) -> LoginDetection:
        """How to tell whether it is logged in."""
        return LoginDetection()

    @property
    def sandbox_needs(self) -> SandboxNeeds:
        """What it needs inside the sandbox."""
        return SandboxNeeds()

    @property
    def warning(self) -> str | None:
        """A warning about the way in which the user has set it up, if one is due."""
        return None

    def add_notes(self, notes: Notes, turn: Turn) -> None:
        """Add the notes, such as AGENTS.md, that the bare CLI would read and that it skips under Parley's flags."""

    def takes_schema(self, turn: Turn) -> bool:
        """Return whether the CLI has a feature of its own for the turn's schema."""
        return False

    def read_log_line(self, line: str, reply: Reply) -> None:
        """Add to `reply` any progress or retry that is shown by a line which the CLI printed beside its answer."""

    # What follows from the description

    @property
    def vendor(self) -> str:
        """The name of its program, which is the same for agents that run one CLI."""
        return Path(self.command).name

    @property
    def is_read_only(self) -> bool:
        """Whether its own flags keep it from writing, given the user's `extra_args`. A sandbox can do so too."""
        return self.enforces_read_only and not may_widen_access(self.config.extra_args)

    def arguments(self, turn: Turn) -> list[str]:
        """Return the user's and the request's arguments. Parley's own go after these, where they win."""
        return [*self.config.extra_args, *turn.args]

    def locate(self, env: Mapping[str, str]) -> str | None:
        """Return the path of its program, or None if that is not installed."""
        return find_program(self.command, env)

    def executable(self, env: Mapping[str, str]) -> str:
        """Return the path of its program, or raise an error that says how to install it."""
        if path := self.locate(env):
            return path
        message = f"The agent {self.name!r} is not installed: {self.command!r} was not found."
        raise ParleyError.failure(Code.CLI_NOT_FOUND, message, self.install_hint)

    def fault(self, detail: str, code: Code | None = None) -> ParleyError:
        """Return the error for something that this CLI reported. Without a `code`, its wording decides the kind."""
        code = code or classify(detail)
        suggestion = self.login_hint if code is Code.AUTHENTICATION else suggestion_for(code, detail)
        suggestion = f"{self.upgrade_hint} {suggestion}".lstrip() if is_rejected_flag(detail) else suggestion
        return error_class(detail).failure(code, f"{self.name}: {detail.strip()[:2000]}", suggestion)
