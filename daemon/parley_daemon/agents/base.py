"""What a description of a CLI consists of: how to start it, and how to read what it prints."""

import contextlib
import errno
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.agents import arguments
from parley_daemon.agents.faults import classify, suggestion_for
from parley_daemon.agents.prompts import with_instructions, without_commands
from parley_daemon.agents.readers import Reader
from parley_daemon.agents.reply import Reply
from parley_daemon.agents.search import path_with
from parley_daemon.environment import child_environment, find_program
from parley_protocol.config import AgentConfig
from parley_protocol.errors import Code, ParleyError
from parley_protocol.handshake import Access
from parley_protocol.limits import LIMITS


class Turn(Struct, frozen=True, kw_only=True):
    """One question. `env` is already the child's, and `resume` is the CLI's own id of a conversation."""

    prompt: str
    cwd: Path
    env: Mapping[str, str]
    access: Access = "read"
    model: str | None = None
    system_prompt: str | None = None
    skip_git_repo_check: bool = True
    args: Sequence[str] = ()
    resume: str | None = None
    sandbox: bool = False
    debug: bool = False

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())


class Launch(Struct, kw_only=True):
    """How to start the CLI. The driver writes `files`, readable by the user alone, before it does."""

    args: list[str]
    stdin: str = ""
    env: dict[str, str] = {}
    files: dict[Path, str] = {}


class Agent:
    """Methods that take a `Turn` run in a thread, so they may read the disk. They must not write to it."""

    program: ClassVar[str] = ""
    install_hint: ClassVar[str]
    login_hint: ClassVar[str]
    login_check: ClassVar[tuple[str, ...]] = ()
    """Arguments with which it exits with 0 if it is logged in."""
    note: ClassVar[str] = ""
    enforces_read_only: ClassVar[bool] = True
    only_when_named: ClassVar[bool] = False
    max_prompt_characters: ClassVar[int | None] = None
    safe_options: ClassVar[tuple[str, ...]] = ()
    """Where read-only is enforced, the only flags that a request may pass. Each takes a value."""

    def __init__(self, name: str, config: AgentConfig, cache: Path, slip: str | None = None) -> None:
        self.name = name
        self.slip = slip
        """What is wrong with a setting that says how to start it."""
        self.config = config
        self.cache = cache
        self.command = config.command or self.program or name

    @property
    def is_read_only(self) -> bool:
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
        if self.slip:
            cure = f"Until that is corrected {self.name} is not run, since it would start without that setting."
            raise ParleyError.failure(Code.CONFIGURATION, self.slip, cure)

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

    def environment(self, callers: Mapping[str, str], depth: int, cwd: Path | None = None) -> dict[str, str]:
        env = child_environment(callers, self.config.env_vars, depth, cwd)
        return env | {"PATH": path_with(self.command, env)}

    def has_key(self, turn: Turn) -> bool:
        """Whether a log-in that `login_check` knows nothing of seems to be set up."""
        return False

    def locate(self, env: Mapping[str, str]) -> str | None:
        return find_program(self.command, env)

    def executable(self, env: Mapping[str, str]) -> str:
        if path := self.locate(env):
            return path
        message = f"The agent {self.name!r} is not installed: {self.command!r} was not found."
        raise ParleyError.failure(Code.CLI_NOT_FOUND, message, self.install_hint)

    @contextlib.contextmanager
    def starting(self) -> Iterator[None]:
        """Explains why a program that exists could not be started."""
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EACCES, errno.ENOEXEC, errno.E2BIG, errno.ENOTDIR):
                raise
            message = f"{self.name}: could not start {error.filename or self.command}: {error.strerror}."
            cure = (
                "Check that the folder still exists, and that the program's `#!` line names an installed interpreter."
            )
            raise ParleyError.failure(Code.EXECUTION, message, cure) from None

    def fault(self, detail: str, code: Code | None = None) -> ParleyError:
        """The error for something that this CLI reported."""
        code = code or classify(detail)
        suggestion = self.login_hint if code is Code.AUTHENTICATION else suggestion_for(code, detail)
        return ParleyError.failure(code, f"{self.name}: {detail.strip()[:2000]}", suggestion)


class OneShotAgent(Agent, ABC):
    """Can be started for one question."""

    @abstractmethod
    def launch(self, turn: Turn, folder: Path) -> Launch:
        """`folder` is the job's own."""

    @abstractmethod
    def reader(self, reply: Reply) -> Reader: ...

    def expected_model(self, turn: Turn) -> str | None:
        """Reported where the CLI does not say which model answered."""
        return None


class AcpAgent(Agent, ABC):
    """Can be kept running, and asked over the Agent Client Protocol. The defaults suit an agent that is not known."""

    serves_any_folder: ClassVar[bool] = False
    """True only where nothing of one session's folder, such as its `.env`, can stay in the process."""
    takes_model_at_start: ClassVar[bool] = False
    modes: ClassVar[Mapping[str, str]] = {}
    """The session mode for each access."""
    reports: ClassVar[tuple[str, ...]] = ()
    """Patterns of the files about a job that the process leaves in its TMPDIR."""

    @abstractmethod
    def acp_launch(self, turn: Turn, folder: Path) -> Launch:
        """`folder` is the process's own. Turns that give the same launch share a process."""

    def acp_prompt(self, turn: Turn) -> list[str]:
        return [without_commands(with_instructions(turn.prompt, turn.system_prompt))]

    def uses_acp(self, turn: Turn) -> bool:
        return not isinstance(self, OneShotAgent) or (self.config.warm and self.config.driver != "file")

    def settings_files(self, turn: Turn) -> list[Path]:
        """What a process reads only when it starts."""
        return []

    def model_name(self, model_id: str) -> str:
        return model_id
