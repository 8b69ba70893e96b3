"""What a description of a CLI consists of: how to start it, and how to read what it prints."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.agents.faults import classify, suggestion_for
from parley_daemon.agents.readers import Reader
from parley_daemon.agents.reply import Reply
from parley_protocol.agents import Usage
from parley_protocol.config import AgentConfig
from parley_protocol.errors import Code, ParleyError
from parley_protocol.handshake import Access


class Turn(Struct, frozen=True, kw_only=True):
    """One question. `env` is already the child's, and `resume` is the CLI's own id of a conversation."""

    prompt: str
    cwd: Path
    env: Mapping[str, str]
    access: Access = "read"
    model: str | None = None
    system_prompt: str | None = None
    skip_git_repo_check: bool = True
    resume: str | None = None
    sandbox: bool = False
    debug: bool = False

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())


class Launch(Struct, kw_only=True):
    """How to start the CLI. The driver writes `files`, readable by the user alone, before it does."""

    args: list[str]
    stdin: str
    env: dict[str, str] = {}
    files: dict[Path, str] = {}


class Agent(ABC):
    program: ClassVar[str] = ""
    install_hint: ClassVar[str]
    login_hint: ClassVar[str]
    enforces_read_only: ClassVar[bool] = True
    only_when_named: ClassVar[bool] = False
    max_prompt_characters: ClassVar[int | None] = None
    reports_running_tokens: ClassVar[bool] = False

    def __init__(self, name: str, config: AgentConfig, cache: Path) -> None:
        self.name = name
        self.config = config
        self.cache = cache
        self.command = config.command or self.program or name

    @abstractmethod
    def launch(self, turn: Turn, folder: Path) -> Launch:
        """`folder` is the job's own. This runs in a thread, so it may read the disk; it must not write."""

    @abstractmethod
    def reader(self, reply: Reply) -> Reader: ...

    def expected_model(self, turn: Turn) -> str | None:
        """Reported where the CLI does not say which model answered."""
        return None

    def usage_of_turn(self, reported: Usage, before: Usage) -> Usage:
        """On a resumed conversation claude reports the cost so far, and codex and qwen the tokens so far."""
        cost = reported.cost_usd and max(reported.cost_usd - (before.cost_usd or 0), 0)
        if not self.reports_running_tokens:
            return replace(reported, cost_usd=cost)
        return Usage(
            max(reported.input_tokens - before.input_tokens, 0),
            max(reported.output_tokens - before.output_tokens, 0),
            max(reported.cached_tokens - before.cached_tokens, 0),
            cost,
        )

    def locate(self, env: Mapping[str, str]) -> str | None:
        command = os.path.expanduser(self.command)  # noqa: PTH111 - Path would drop a leading "./"
        if "/" in command and not command.startswith("/"):
            return None  # it would name a file of whichever project is being worked on
        return shutil.which(command, path=env.get("PATH", os.defpath))

    def executable(self, env: Mapping[str, str]) -> str:
        if path := self.locate(env):
            return path
        message = f"The agent {self.name!r} is not installed: {self.command!r} was not found."
        raise ParleyError.failure(Code.CLI_NOT_FOUND, message, self.install_hint)

    def fault(self, detail: str, code: Code | None = None) -> ParleyError:
        """The error for something that this CLI reported."""
        code = code or classify(detail)
        suggestion = self.login_hint if code is Code.AUTHENTICATION else suggestion_for(code, detail)
        return ParleyError.failure(code, f"{self.name}: {detail.strip()[:2000]}", suggestion)
