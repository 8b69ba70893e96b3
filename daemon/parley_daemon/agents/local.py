"""A small model on the CPU, for trying Parley with no account. `local_model` is the command that it runs."""

import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from parley_daemon.agents import local_model
from parley_daemon.agents.base import Launch, OneShotAgent, Turn
from parley_daemon.agents.readers import Reader, TextReader
from parley_daemon.agents.reply import Reply
from parley_protocol.errors import Code

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


class Local(OneShotAgent):
    program = sys.executable
    install_hint = "Install Parley with its `local` extra, as in `pipx install --force '.[local]'` in its clone."
    login_hint = "This model is gated: set HF_TOKEN, or choose another with `model` under [agents.local]."
    note = "For trying Parley, not for advice."
    only_when_named = True

    def locate(self, env: Mapping[str, str]) -> str | None:
        return super().locate(env) if find_spec("mistralrs") else None

    def launch(self, turn: Turn, folder: Path) -> Launch:
        # -P keeps the project's folder, and the script's own, off the module path.
        launch = Launch(args=["-P", local_model.__file__, self.expected_model(turn)], stdin=turn.prompt)
        if turn.system_prompt:
            launch.files[folder / "system.md"] = turn.system_prompt
            launch.args.append(str(folder / "system.md"))
        return launch

    def reader(self, reply: Reply) -> Reader:
        return _LocalReader(reply, self.fault)

    def read_log_line(self, line: str, reply: Reply) -> None:
        if line.startswith(local_model.PROGRESS):
            reply.working(line.removeprefix(local_model.PROGRESS))

    def expected_model(self, turn: Turn) -> str:
        return turn.model or DEFAULT_MODEL


class _LocalReader(TextReader):
    def judge(self, exit_code: int) -> None:
        if exit_code == local_model.EXIT_CUT_OFF:
            raise self.fault(f"reached its limit of {local_model.MAX_TOKENS} tokens.", Code.TRUNCATED)
        if exit_code and local_model.ERROR in (log := str(self.complaints)):  # the rest is the engine's chatter
            raise self.fault(log.rpartition(local_model.ERROR)[2])
        super().judge(exit_code)
