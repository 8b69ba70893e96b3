"""A small model on the CPU, for trying Parley with no account. `local_model` is the command that it runs."""

import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from parley_daemon.agents.base import Agent, OneShot, SandboxNeeds
from parley_daemon.agents.clis import local_model
from parley_daemon.agents.output.events import Working
from parley_daemon.agents.output.readers import TextReader
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.turn import Launch, Turn
from parley_protocol.errors import Code

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


class Local(Agent):
    """Runs `local_model.py` in the daemon's own interpreter. It has no tools."""

    program = sys.executable
    install_hint = "Install Parley with its `local` extra, as in `pipx install --force '.[local]'` in its clone."
    login_hint = "This model is gated: set HF_TOKEN, or choose another with `model` under [agents.local]."
    note = "For trying Parley, not for advice."
    enforces_read_only = True
    is_sandboxed_by_default = True
    only_when_named = True
    is_last_resort = True
    package = "mistralrs"

    @property
    def one_shot(self) -> OneShot:
        return OneShot(self._launch, _LocalReader, expected_model=_model)

    @property
    def sandbox_needs(self) -> SandboxNeeds:
        return SandboxNeeds(writable=_download_folders)

    def locate(self, env: Mapping[str, str]) -> str | None:
        return super().locate(env) if find_spec("mistralrs") else None

    def _launch(self, turn: Turn, folder: Path) -> Launch:
        # -P keeps the project's folder, and the script's own, off the module path.
        launch = Launch(args=["-P", local_model.__file__, _model(turn)], stdin=turn.prompt)
        if turn.options.system_prompt:
            launch.files[folder / "system.md"] = turn.options.system_prompt
            launch.args.append(str(folder / "system.md"))
        return launch

    def read_log_line(self, line: str, reply: Reply) -> None:
        if line.startswith(local_model.PROGRESS):
            reply.add(Working(line.removeprefix(local_model.PROGRESS)))


def _download_folders(turn: Turn) -> list[Path]:
    cache = Path(turn.env.get("XDG_CACHE_HOME") or turn.home / ".cache")
    named = [Path(turn.env[name]) for name in ("HF_HOME", "HF_HUB_CACHE") if turn.env.get(name)]
    return [cache / "huggingface", *named]


def _model(turn: Turn) -> str:
    return turn.model or DEFAULT_MODEL


class _LocalReader(TextReader):
    def raise_if_failed(self, exit_code: int) -> None:
        if exit_code == local_model.EXIT_CUT_OFF:
            raise self.fault(f"reached its limit of {local_model.MAX_TOKENS} tokens.", Code.TRUNCATED)
        if exit_code and local_model.ERROR in (log := str(self.stderr)):  # the rest is the engine's chatter
            raise self.fault(log.rpartition(local_model.ERROR)[2])
        super().raise_if_failed(exit_code)
