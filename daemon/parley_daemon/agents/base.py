"""What a description of a CLI consists of: how to start it, and how to read what it prints."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from parley_common.home import Home
from parley_daemon.agents.launch import arguments
from parley_daemon.agents.launch.notes import Notes
from parley_daemon.agents.launch.prompts import with_instructions, without_commands
from parley_daemon.agents.launch.schema_support import request_for
from parley_daemon.agents.output.endings import Ending
from parley_daemon.agents.output.events import Quota
from parley_daemon.agents.output.faults import classify, error_class, suggestion_for
from parley_daemon.agents.output.readers import Fault, Reader
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.turn import Launch, Turn
from parley_daemon.config.caller import Caller
from parley_daemon.system.environment import child_environment
from parley_daemon.system.programs import find_program, path_with
from parley_daemon.system.sandbox.policy import StateFolder
from parley_daemon.system.wording import refusal
from parley_protocol.agents import AgentConfig, Effort
from parley_protocol.errors import Code, ParleyError
from parley_protocol.handshake import Access
from parley_protocol.limits import LIMITS


def _plain_prompt(turn: Turn) -> list[str]:
    return [without_commands(with_instructions(turn.prompt, turn.options.system_prompt))]


class OneShot(Struct, frozen=True):
    """How to run a CLI as one process for one question."""

    launch: Callable[[Turn, Path], Launch]
    """Is given the turn, and the private folder of this run."""
    reader: Callable[[Reply, Fault], Reader]
    expected_model: Callable[[Turn], str | None] = lambda _turn: None
    """Reported where the CLI does not say which model answered."""
    ending: Callable[[Turn, Path, Reply], Ending | None] | None = None
    """Looks in the private folder for how the model's last reply ended, where the CLI's word is not enough."""
    quota: Callable[[Turn, str], Quota | None] | None = None
    """Is given the CLI's id of the session, and looks up what the CLI has noted of its quota."""


class Acp(Struct, frozen=True):
    """How to keep a CLI running, and ask it over the Agent Client Protocol. The defaults suit an unknown agent."""

    launch: Callable[[Turn, Path], Launch]
    """Is given the turn, and the private folder of the process. Turns that give the same launch share a process."""
    prompt: Callable[[Turn], list[str]] = _plain_prompt
    suits: Callable[[Turn], bool] = lambda _turn: True
    """False for a turn that needs a process of its own."""
    serves_any_folder: bool = False
    """True only where nothing of one session's folder, such as its `.env`, can stay in the process."""
    takes_model_at_start: bool = False
    modes: Mapping[Access, str] = {}
    """The session mode for each access."""
    reports: tuple[str, ...] = ()
    """Patterns of the files about a job that the process leaves in its TMPDIR."""
    settings_files: Callable[[Turn], list[Path]] = lambda _turn: []
    """What a process reads only when it starts."""
    model_name: Callable[[str], str] = str
    """From the id by which the CLI names a model."""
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
    warning = f"{variable} is set, so that key is billed in place of your subscription. Unset it to use the latter."
    return LoginMethod(f"the key in {variable}", warning if has_subscription else None)


class Agent:
    """The description of one CLI under one name. A subclass gives `one_shot`, `acp` or both.

    The functions in those that take a `Turn` run in a thread, so they may read the disk. They must not write to it.
    """

    program: ClassVar[str] = ""
    install_hint: ClassVar[str]
    login_hint: ClassVar[str]
    login_check: ClassVar[tuple[str, ...]] = ()
    """Arguments with which it exits with 0 if it is logged in."""
    note: ClassVar[str] = ""
    enforces_read_only: ClassVar[bool] = False
    is_sandboxed_by_default: ClassVar[bool] = False
    """True only where `state` and `writable` are known to be complete."""
    has_shell: ClassVar[bool] = False
    """Whether it obeys `Turn.shell`."""
    edits_follow_links: ClassVar[bool] = False
    """If so, a link that its shell makes would let it edit outside its folder, unless it is confined itself."""
    reads_files: ClassVar[bool] = False
    """Whether a long text can be handed to it as a file. Otherwise that goes into the prompt."""
    takes_images: ClassVar[bool] = False
    """In a one-shot run. Over ACP the agent itself says so."""
    efforts: ClassVar[tuple[Effort, ...]] = ()
    only_when_named: bool = False
    is_last_resort: ClassVar[bool] = False
    """Whether it is the default agent where no other is installed, though it is otherwise used only when named."""
    has_container: ClassVar[bool] = False
    """Whether it obeys `Turn.container`."""
    package: ClassVar[str | None] = None
    """The Python package whose version is this agent's, where `--version` would not say."""
    max_prompt_characters: ClassVar[int | None] = None
    safe_options: ClassVar[tuple[str, ...]] = ()
    """Where read-only is enforced, the only flags that a request may pass. Each takes a value."""

    def __init__(self, name: str, config: AgentConfig, cache: Path, config_error: str | None = None) -> None:
        self.name = name
        self.label = name
        """What it was asked for by."""
        self.base = name
        """The agent whose account it uses."""
        self.config = config
        self.config_error = config_error
        """What is wrong with a setting that says how to start it."""
        self.cache = cache
        self.command = config.command or self.program or name

    @property
    def vendor(self) -> str:
        """The same for agents that run one CLI."""
        return Path(self.command).name

    @property
    def one_shot(self) -> OneShot | None:
        return None

    @property
    def acp(self) -> Acp | None:
        return None

    def acp_for(self, turn: Turn) -> Acp | None:
        """None where the turn is to get a one-shot process."""
        acp = self.acp
        if acp is None or self.one_shot is None:
            return acp
        may_be_warm = self.config.warm and self.config.driver != "file" and not (turn.shell or turn.workspace)
        return acp if may_be_warm and not turn.has_long_texts and acp.suits(turn) else None

    def state(self, turn: Turn) -> list[StateFolder]:
        """Where it keeps its settings, log-in and sessions. In a sandbox, no other agent sees these."""
        return []

    def writable(self, turn: Turn) -> list[Path]:
        """Other folders that it must be able to write in a sandbox. They are made if need be."""
        return []

    def uses_keyring(self, turn: Turn) -> bool:
        return False

    @property
    def is_read_only(self) -> bool:
        """By its own flags. A sandbox can make it so too."""
        return self.enforces_read_only and not arguments.may_widen_access(self.config.extra_args)

    @property
    def supported_args(self) -> list[str]:
        configured = self.config.supported_args
        if not self.enforces_read_only:
            return configured or []
        return [option for option in self.safe_options if configured is None or option in configured]

    def with_args(self, turn: Turn, args: Sequence[str]) -> Turn:
        if not self.enforces_read_only:
            return replace(turn, args=arguments.checked(self.name, args, self.supported_args))
        options = arguments.as_options(self.name, args, self.supported_args)
        model = options.pop("--model", options.pop("-m", turn.model))
        return replace(turn, model=model, args=[f"{name}={value}" for name, value in options.items()])

    def arguments(self, turn: Turn) -> list[str]:
        """The user's and the request's. Parley's own go after these, where they win."""
        return [*self.config.extra_args, *turn.args]

    def check_config(self) -> None:
        if self.config_error:
            cure = f"Until that is corrected {self.name} is not run, since it would start without that setting."
            raise ParleyError.failure(Code.CONFIGURATION, self.config_error, cure)

    def check_turn(self, turn: Turn) -> None:
        """Refuses what this CLI would have to drop."""
        if (effort := turn.options.effort) and effort not in self.efforts:
            cure = f"It takes {', '.join(self.efforts)}." if self.efforts else "Ask claude, codex, gemini or qwen."
            raise refusal(f"{self.name} cannot take the `effort` {effort}.", cure)
        if turn.images and self.one_shot and not self.takes_images:
            raise self.no_images(turn)

    def no_images(self, turn: Turn) -> ParleyError:
        return refusal(
            f"{self.name} cannot take the image {turn.images[0].name}.", "Ask claude, codex, gemini or qwen."
        )

    @property
    def warning(self) -> str | None:
        """About the way in which the user has set it up."""
        return None

    def add_notes(self, notes: Notes, turn: Turn) -> None:
        """Those that the bare CLI would read, and that it does not under Parley's flags."""

    def takes_schema(self, turn: Turn) -> bool:
        """Whether the CLI has a feature of its own for the turn's schema."""
        return False

    def with_context(self, turn: Turn, folder: Path | None = None) -> Turn:
        """The turn with its whole prompt. Reads the disk. `folder` is the private one of a one-shot run."""
        notes = Notes(turn)
        if turn.with_notes and not turn.resume:
            self.add_notes(notes, turn)
        parts = [notes.text(), self.config.instructions, turn.prompt]
        for path, each in turn.attached_files(folder).items() if folder else ():
            if not each.image_type:
                parts.append(f"{each.name} ({len(each.data):,} bytes) is attached as {path}. Search it, or read parts.")
        if turn.options.schema is not None and not self.takes_schema(turn):
            parts.append(request_for(turn.options.schema))
        return replace(turn, prompt="\n\n".join(filter(None, parts)))

    def check_prompt(self, prompt: str) -> None:
        if len(prompt.encode(errors="replace")) > LIMITS.prompt_bytes:
            limit = f"{LIMITS.prompt_bytes:,} bytes"
        elif self.max_prompt_characters and len(prompt) > self.max_prompt_characters:
            limit = f"{self.max_prompt_characters:,} characters"
        else:
            return
        error = self.fault(f"takes a prompt of at most {limit}.", Code.TOO_LARGE)
        error.data["limit"] = "prompt_bytes"
        raise error

    def read_log_line(self, line: str, reply: Reply) -> None:
        """A line that the CLI printed beside its answer. It may show progress, or a retry."""

    def read_notice(self, text: str, reply: Reply) -> bool:
        """True for a piece of an ACP message that is the CLI's own, and not the model's. It may raise."""
        return False

    def environment(self, callers: Mapping[str, str], depth: int, cwd: Path | None = None) -> dict[str, str]:
        env = child_environment(callers, self.config.env_vars, depth, cwd)
        return env | {"PATH": path_with(self.command, env)}

    def empty_turn(self, caller: Caller, home: Home) -> Turn:
        """For finding out how that caller's questions would be run."""
        env = self.environment(caller.env, caller.depth + 1)
        return Turn(prompt="", cwd=home.empty.resolve(), env=env, model=self.config.model)

    def runs_in_container(self, turn: Turn) -> bool:
        """Whether it starts a container of its own, which it cannot do from inside Parley's sandbox."""
        return False

    def has_key(self, turn: Turn) -> bool:
        """Whether a log-in that `login_check` knows nothing of seems to be set up."""
        return False

    def login_files(self, turn: Turn) -> list[Path]:
        """Those that a new log-in changes."""
        return []

    def login_method(self, turn: Turn) -> LoginMethod | None:
        """Found out without reading any token."""
        return None

    def locate(self, env: Mapping[str, str]) -> str | None:
        return find_program(self.command, env)

    def executable(self, env: Mapping[str, str]) -> str:
        if path := self.locate(env):
            return path
        message = f"The agent {self.name!r} is not installed: {self.command!r} was not found."
        raise ParleyError.failure(Code.CLI_NOT_FOUND, message, self.install_hint)

    def fault(self, detail: str, code: Code | None = None) -> ParleyError:
        """The error for something that this CLI reported."""
        code = code or classify(detail)
        suggestion = self.login_hint if code is Code.AUTHENTICATION else suggestion_for(code, detail)
        return error_class(detail).failure(code, f"{self.name}: {detail.strip()[:2000]}", suggestion)
