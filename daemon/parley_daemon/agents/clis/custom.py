"""The user's own agents: any command that answers on stdout, and any ACP agent."""

from pathlib import Path

from parley_daemon.agents.base import Acp, Agent, OneShot
from parley_daemon.agents.launch.prompts import with_instructions
from parley_daemon.agents.output.readers import TextReader
from parley_daemon.agents.turn import Launch, Turn


class _Custom(Agent):
    install_hint = (
        "In config.toml, set `command` to a program on PATH or an absolute path; arguments go in `extra_args`."
    )
    login_hint = "Run the command by hand and log in."


class CustomCommand(_Custom):
    """A command that reads a prompt on stdin, and answers on stdout."""

    @property
    def warning(self) -> str | None:
        program = Path(self.command).name
        if program not in ("claude", "codex", "gemini", "qwen"):
            return None
        return (
            f"[agents.{self.name}] runs {program} as a plain command, so it is not held to read-only, "
            f'and gets no `model`. Write `base = "{program}"` in place of its `command`.'
        )

    @property
    def one_shot(self) -> OneShot:
        return OneShot(self._launch, TextReader)

    def _launch(self, turn: Turn, folder: Path) -> Launch:
        own = self.config.extra_args
        skip = (
            ["--skip-git-repo-check"]
            if turn.options.skip_git_repo_check and self.config.supports_skip_git_check
            else []
        )
        # A closing "-" names stdin, as in `codex exec --skip-git-repo-check -`, and stays last.
        stdin = ["-"] if own[-1:] == ["-"] else []
        own = own[: len(own) - len(stdin)]
        placed = [*skip, *own] if self.config.skip_git_check_position == "before_extra_args" else [*own, *skip]
        return Launch(
            args=[*placed, *turn.args, *stdin],
            stdin=with_instructions(turn.prompt, turn.options.system_prompt),
            env={"PARLEY_ACCESS": turn.access, "PARLEY_MODEL": turn.model or ""},
        )


class CustomAcp(_Custom):
    """A command that speaks the Agent Client Protocol."""

    @property
    def acp(self) -> Acp:
        return Acp(self._launch_acp)

    def _launch_acp(self, turn: Turn, folder: Path) -> Launch:
        return Launch(args=self.arguments(turn))
