"""The user's own agents: any command that answers on stdout, and any ACP agent."""

from pathlib import Path

from parley_daemon.agents.base import AcpAgent, Agent, Launch, OneShotAgent, Turn
from parley_daemon.agents.prompts import with_instructions
from parley_daemon.agents.readers import Reader, TextReader
from parley_daemon.agents.reply import Reply


class _Custom(Agent):
    install_hint = (
        "In config.toml, set `command` to a program on PATH or an absolute path; arguments go in `extra_args`."
    )
    login_hint = "Run the command by hand and log in."
    enforces_read_only = False


class CustomCommand(_Custom, OneShotAgent):
    def launch(self, turn: Turn, folder: Path) -> Launch:
        own = self.config.extra_args
        skip = ["--skip-git-repo-check"] if turn.skip_git_repo_check and self.config.supports_skip_git_check else []
        # A closing "-" names stdin, as in `codex exec --skip-git-repo-check -`, and stays last.
        own, stdin = (own[:-1], ["-"]) if own[-1:] == ["-"] else (own, [])
        placed = [*skip, *own] if self.config.skip_git_check_position == "before_extra_args" else [*own, *skip]
        return Launch(
            args=[*placed, *turn.args, *stdin],
            stdin=with_instructions(turn.prompt, turn.system_prompt),
            env={"PARLEY_ACCESS": turn.access, "PARLEY_MODEL": turn.model or ""},
        )

    def reader(self, reply: Reply) -> Reader:
        return TextReader(reply, self.fault)


class CustomAcp(_Custom, AcpAgent):
    def acp_launch(self, turn: Turn, folder: Path) -> Launch:
        return Launch(args=self.arguments(turn))
