"""Any command that reads a prompt on stdin and answers on stdout."""

from pathlib import Path

from parley_daemon.agents.base import Agent, Launch, Turn
from parley_daemon.agents.prompts import with_instructions
from parley_daemon.agents.readers import Reader, TextReader
from parley_daemon.agents.reply import Reply


class Custom(Agent):
    install_hint = (
        "In config.toml, set `command` to a program on PATH or an absolute path; arguments go in `extra_args`."
    )
    login_hint = "Run the command by hand and log in."
    enforces_read_only = False

    def launch(self, turn: Turn, folder: Path) -> Launch:
        args = list(self.config.extra_args)
        if turn.skip_git_repo_check and self.config.supports_skip_git_check:
            first = self.config.skip_git_check_position == "before_extra_args"
            # A closing "-" names stdin, as in `codex exec --skip-git-repo-check -`, and stays last.
            args.insert(0 if first else len(args) - (args[-1:] == ["-"]), "--skip-git-repo-check")
        env = {"PARLEY_ACCESS": turn.access, "PARLEY_MODEL": turn.model or ""}
        return Launch(args=args, stdin=with_instructions(turn.prompt, turn.system_prompt), env=env)

    def reader(self, reply: Reply) -> Reader:
        return TextReader(reply, self.fault)
