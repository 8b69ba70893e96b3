"""Qwen Code."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from parley_common.documents import read_json, unreadable
from parley_daemon.agents.base import Acp, Agent, OneShot
from parley_daemon.agents.clis.stream_json import StreamJsonReader, Tokens
from parley_daemon.agents.events import TOKEN_FIELDS, Retry, UsageReport, Working
from parley_daemon.agents.prompts import without_attachments, without_commands
from parley_daemon.agents.reply import Reply
from parley_daemon.agents.turn import Launch, Turn
from parley_protocol.agents import Usage

# qwen has no allow-list that holds in safe mode. These act without asking, or reach beyond the folder.
_NEVER = (
    "run_shell_command,monitor,exec,agent,skill,workflow,create_sub_session,enter_worktree,exit_worktree,"
    "enter_plan_mode,exit_plan_mode,web_fetch,web_search,image_gen,save_memory,cron_create,cron_delete,loop_wakeup,"
    "artifact,record_artifact,send_message,team_create,update_goal,ask_user_question"
)
_SYSTEM_FOLDER = Path("/Library/Application Support/QwenCode" if sys.platform == "darwin" else "/etc/qwen-code")
# Only what an account or a server has in common. A 400 belongs to one request, and ends that one by itself.
_SHARED_FAULT = r"failed with status (?:40[13]|429|5\d\d)|connection (?:failed|timed out)"
_REQUEST_LOG = re.compile(rf"\[log_\w+.*?\] .*?(?:(succeeded)|({_SHARED_FAULT}))")
_RETRY = re.compile(r"Retrying in (\d{1,9})s")


class Qwen(Agent):
    """`qwen` in safe mode, in a folder that it does not trust, and without the tools that act on their own."""

    program = "qwen"
    install_hint = "Install it with `npm install -g @qwen-code/qwen-code` (it needs Node 22 or newer)."
    login_hint = (
        "Run `qwen` and use /auth, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL "
        "(in your environment or ~/.qwen/.env)."
    )
    enforces_read_only = True
    safe_options = ("--model", "-m", "--max-session-turns")

    @property
    def one_shot(self) -> OneShot:
        return OneShot(self._launch, _QwenReader)

    @property
    def acp(self) -> Acp:
        return Acp(
            self._launch_acp,
            prompt=lambda turn: [without_commands(turn.prompt)],
            serves_any_folder=True,
            takes_model_at_start=True,  # its `session/set_model` rewrites the user's settings
            settings_files=_settings_files,
            model_name=_model_name,
        )

    def _launch(self, turn: Turn, folder: Path) -> Launch:
        launch = self._confined(turn, folder)
        launch.stdin = without_attachments(turn.prompt)
        if turn.access == "write":
            # qwen matches a path as it is written, so a link would carry an edit out of the folder.
            links = sorted({re.sub(r"[^\w./*-]+", "*", link) for link in _outward_links(turn.cwd)})
            launch.args += ["--allowed-tools", "edit(./**),write_file(./**)"]
            launch.args += [f"--exclude-tools=edit(./{link}{below})" for link in links for below in ("", "/**")]
        launch.args += ["-o", "stream-json", "--include-partial-messages"]
        if turn.resume:
            launch.args += ["--resume", turn.resume]
        return launch

    def read_log_line(self, line: str, reply: Reply) -> None:
        if retry := _RETRY.match(line):
            reply.add(Retry(self.fault(line), int(retry[1])))
        elif request := _REQUEST_LOG.match(line):
            if request[1]:
                reply.add(Working())
            else:
                reply.add(Retry(self.fault(request[2].replace("timed out", "failed"))))

    def _launch_acp(self, turn: Turn, folder: Path) -> Launch:
        launch = self._confined(turn, folder)
        launch.args.append("--acp")  # it asks before each edit
        return launch

    def has_key(self, turn: Turn) -> bool:
        return "OPENAI_API_KEY" in turn.env or any(path.exists() for path in _settings_files(turn)[1:3])

    def _confined(self, turn: Turn, folder: Path) -> Launch:
        system = Path(turn.env.get("QWEN_CODE_SYSTEM_SETTINGS_PATH") or _SYSTEM_FOLDER / "settings.json")
        defaults = turn.env.get("QWEN_CODE_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json")
        excluded = _NEVER if turn.access == "write" else f"{_NEVER},edit,write_file,notebook_edit"
        launch = Launch(
            args=[*self.arguments(turn), "--safe-mode", "--approval-mode", "default", "--exclude-tools", excluded],
            # Even in safe mode qwen takes its endpoint from a project's `.env` and settings. It reads
            # neither in a folder that is not trusted, and a system setting outranks the user's.
            files={
                folder / "settings.json": json.dumps(_with_folder_trust(system)),
                folder / "trusted.json": json.dumps({"/": "DO_NOT_TRUST"}),
            },
            env={
                "QWEN_CODE_SYSTEM_SETTINGS_PATH": str(folder / "settings.json"),
                "QWEN_CODE_SYSTEM_DEFAULTS_PATH": str(defaults),
                "QWEN_CODE_TRUSTED_FOLDERS_PATH": str(folder / "trusted.json"),
                "QWEN_CODE_NO_RELAUNCH": "true",
                "NODE_COMPILE_CACHE": str(self.cache / "node"),
                # qwen keeps quiet about a 429 for over a minute, but the OpenAI library inside it does not.
                "OPENAI_LOG": "info",
            },
        )
        if turn.model:
            launch.args += ["-m", turn.model]
        if turn.options.system_prompt:
            launch.files[folder / "system.md"] = turn.options.system_prompt
            launch.env["QWEN_SYSTEM_MD"] = str(folder / "system.md")
        return launch


class _QwenReader(StreamJsonReader):
    actions = {
        "read_file": "read",
        "list_directory": "search",
        "glob": "search",
        "grep_search": "search",
        "edit": "edit",
        "write_file": "edit",
        "notebook_edit": "edit",
        "run_shell_command": "command",
    }

    def usage(self, tokens: Tokens, cost: float | None) -> UsageReport:
        usage = Usage(tokens.input_tokens, tokens.output_tokens, tokens.cache_read_input_tokens, cost)
        return UsageReport(usage, cumulative=TOKEN_FIELDS)


def _settings_files(turn: Turn) -> list[Path]:
    own = Path(turn.env.get("QWEN_HOME") or turn.home / ".qwen")
    return [own / "settings.json", own / "oauth_creds.json", own / ".env", turn.home / ".env"]


def _model_name(model_id: str) -> str:
    return re.sub(r"^\$runtime\|[^|]*\||\([\w-]+\)$", "", model_id)  # as in "$runtime|openai|NAME(openai)"


def _outward_links(root: Path) -> Iterator[str]:
    """Links that leave `root`, and links to folders, through which one of the former has a second name."""
    folders = [str(root)]
    while folders:
        try:
            entries = list(os.scandir(folders.pop()))
        except OSError:
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            elif entry.is_symlink():
                target = Path(os.path.realpath(entry))
                if not target.is_relative_to(root) or target.is_dir():
                    path = Path(entry).relative_to(root)
                    # pnpm makes thousands of links, and one rule covers them all.
                    yield "**/node_modules" if "node_modules" in path.parts else str(path)


def _with_folder_trust(path: Path) -> Any:
    """An administrator's settings stay in force."""
    settings = read_json(path.read_bytes(), str(path)) if path.is_file() else {}
    try:
        settings.setdefault("security", {})["folderTrust"] = {"enabled": True}
    except (AttributeError, TypeError):
        raise unreadable(str(path), "these are not qwen's settings") from None
    return settings
