"""Qwen Code."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from parley_daemon.agents.base import Agent, Launch, Turn
from parley_daemon.agents.prompts import without_attachments
from parley_daemon.agents.readers import Reader
from parley_daemon.agents.reply import Reply
from parley_daemon.agents.stream_json import StreamJsonReader
from parley_protocol.documents import read_json, unreadable

# qwen has no allow-list that holds in safe mode. These act without asking, or reach beyond the folder.
_NEVER = (
    "run_shell_command,monitor,exec,agent,skill,workflow,create_sub_session,enter_worktree,exit_worktree,"
    "enter_plan_mode,exit_plan_mode,web_fetch,web_search,image_gen,save_memory,cron_create,cron_delete,loop_wakeup,"
    "artifact,record_artifact,send_message,team_create,update_goal,ask_user_question"
)
_SYSTEM_FOLDER = Path("/Library/Application Support/QwenCode" if sys.platform == "darwin" else "/etc/qwen-code")
_REQUEST_LOG = re.compile(r"\[log_\w+.*?\] .*?(?:(succeeded)|(failed with status \d+|connection (?:failed|timed out)))")
_RETRY = re.compile(r"Retrying in (\d{1,9})s")


class Qwen(Agent):
    program = "qwen"
    install_hint = "Install it with `npm install -g @qwen-code/qwen-code` (it needs Node 22 or newer)."
    login_hint = (
        "Run `qwen` and use /auth, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL "
        "(in your environment or ~/.qwen/.env)."
    )
    reports_running_tokens = True

    def launch(self, turn: Turn, folder: Path) -> Launch:
        system_settings = Path(turn.env.get("QWEN_CODE_SYSTEM_SETTINGS_PATH") or _SYSTEM_FOLDER / "settings.json")
        system_defaults = (
            turn.env.get("QWEN_CODE_SYSTEM_DEFAULTS_PATH") or system_settings.parent / "system-defaults.json"
        )
        launch = Launch(
            args=[
                *self.config.extra_args,
                *("--safe-mode", "--approval-mode", "default", *_tool_rules(turn)),
                *("-o", "stream-json", "--include-partial-messages"),
            ],
            stdin=without_attachments(turn.prompt),
            # Even in safe mode qwen takes its endpoint from a project's `.env` and settings. It reads
            # neither in a folder that is not trusted, and a system setting outranks the user's.
            files={
                folder / "settings.json": json.dumps(_with_folder_trust(system_settings)),
                folder / "trusted.json": json.dumps({"/": "DO_NOT_TRUST"}),
            },
            env={
                "QWEN_CODE_SYSTEM_SETTINGS_PATH": str(folder / "settings.json"),
                "QWEN_CODE_SYSTEM_DEFAULTS_PATH": str(system_defaults),
                "QWEN_CODE_TRUSTED_FOLDERS_PATH": str(folder / "trusted.json"),
                "QWEN_CODE_NO_RELAUNCH": "true",
                "NODE_COMPILE_CACHE": str(self.cache / "node"),
                # qwen keeps quiet about a 429 for over a minute, but the OpenAI library inside it does not.
                "OPENAI_LOG": "info",
            },
        )
        if turn.model:
            launch.args += ["-m", turn.model]
        if turn.resume:
            launch.args += ["--resume", turn.resume]
        if turn.system_prompt:
            launch.files[folder / "system.md"] = turn.system_prompt
            launch.env["QWEN_SYSTEM_MD"] = str(folder / "system.md")
        return launch

    def reader(self, reply: Reply) -> Reader:
        return _QwenReader(reply, self.fault)


def _tool_rules(turn: Turn) -> list[str]:
    if turn.access == "read":
        return ["--exclude-tools", f"{_NEVER},edit,write_file,notebook_edit"]
    # qwen matches a path as it is written, so a link would carry an edit out of the folder.
    patterns = sorted({re.sub(r"[^\w./*-]+", "*", link) for link in _outward_links(turn.cwd)})
    denied = [f"edit(./{pattern}{below})" for pattern in patterns for below in ("", "/**")]
    return ["--allowed-tools", "edit(./**),write_file(./**)", "--exclude-tools", _NEVER, *denied]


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


class _QwenReader(StreamJsonReader):
    def on_log_line(self, line: str) -> None:
        if retry := _RETRY.match(line):
            self.reply.retrying(self.fault(line), int(retry[1]))
        elif request := _REQUEST_LOG.match(line):
            if request[1]:
                self.reply.working("thinking")
            else:
                self.reply.retrying(self.fault(request[2].replace("timed out", "failed")))
