"""How to start qwen, and read its output."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from parley_daemon.agents.attached import attachments_folder
from parley_daemon.agents.base import Acp, Agent, LoginDetection, LoginMethod, OneShot, SandboxNeeds, needs_version
from parley_daemon.agents.clis.qwen import settings
from parley_daemon.agents.clis.qwen.endings import LOG_FOLDER, failed_calls, last_ending
from parley_daemon.agents.clis.stream_json import StreamJsonReader, Tokens
from parley_daemon.agents.launch.cli_settings import read_settings, value_at
from parley_daemon.agents.launch.notes import Notes
from parley_daemon.agents.launch.prompts import without_attachments, without_commands
from parley_daemon.agents.launch.schema_support import as_tool_input
from parley_daemon.agents.launch.shell import put_shell_on_path
from parley_daemon.agents.output.events import TOKEN_FIELDS, Retry, UsageReport, Working
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.turn import Launch, Turn
from parley_daemon.system.disk.folder_trees import entries_below
from parley_daemon.system.sandbox.policy import StateFolder
from parley_protocol.agents import Usage

# qwen has no allow-list that holds in safe mode. These act without asking, or reach beyond the folder.
_NEVER = (
    "monitor,exec,agent,skill,workflow,create_sub_session,enter_worktree,exit_worktree,"
    "enter_plan_mode,exit_plan_mode,web_fetch,web_search,image_gen,save_memory,cron_create,cron_delete,loop_wakeup,"
    "artifact,record_artifact,send_message,team_create,update_goal,ask_user_question"
)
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
    upgrade_hint = needs_version("0.24.0", "@qwen-code/qwen-code")
    optional_flags = {"--include-partial-messages": 0, "--openai-logging": 0, "--openai-logging-dir": 1}
    enforces_read_only = True
    is_sandboxed_by_default = True
    has_shell = True
    reads_files = True
    takes_images = True
    efforts = ("low", "medium", "high", "xhigh", "max")
    edits_follow_links = True
    safe_options = ("--model", "-m", "--max-session-turns")

    @property
    def one_shot(self) -> OneShot:
        return OneShot(self._launch, _QwenReader, ending=last_ending)

    @property
    def acp(self) -> Acp:
        return Acp(
            self._launch_acp,
            prompt=lambda turn: [without_commands(turn.prompt)],
            suits=lambda turn: not (turn.images or self.takes_schema(turn)),
            serves_any_folder=True,
            takes_model_at_start=True,  # its `session/set_model` rewrites the user's settings
            settings_files=_settings_files,
            model_name=_model_name,
            job_files=(f"{LOG_FOLDER}/*",),
            ending=last_ending,
            failed_calls=failed_calls,
        )

    @property
    def login(self) -> LoginDetection:
        return LoginDetection(has_key=_has_key, method=_login_method, files=_settings_files)

    @property
    def sandbox_needs(self) -> SandboxNeeds:
        return SandboxNeeds(state=_state, writable=lambda _turn: [self._compile_cache])

    def add_notes(self, notes: Notes, turn: Turn) -> None:
        notes.add_users(settings.own_folder(turn) / "QWEN.md")
        notes.add_projects(("QWEN.md",), ("AGENTS.md",))

    def takes_schema(self, turn: Turn) -> bool:
        return as_tool_input(turn.options.schema) is not None

    def read_log_line(self, line: str, reply: Reply) -> None:
        if retry := _RETRY.match(line):
            reply.add(Retry(self.fault(line), int(retry[1])))
        elif request := _REQUEST_LOG.match(line):
            if request[1]:
                reply.add(Working())
            else:
                reply.add(Retry(self.fault(request[2].replace("timed out", "failed"))))

    def _launch(self, turn: Turn, folder: Path) -> Launch:
        launch = self._confined(turn, folder)
        launch.stdin = without_attachments(turn.prompt)
        if turn.attached:
            launch.args.append(f"--include-directories={attachments_folder(folder)}")
        for path, each in turn.attached_files(folder).items():
            if each.image_type:
                launch.stdin += "\n@" + re.sub(r"[^\w/.-]", r"\\\g<0>", str(path))
        if schema := as_tool_input(turn.options.schema):
            launch.args += ["--json-schema", schema]
        if turn.access == "write":
            # qwen matches a path as it is written, so a link would carry an edit out of the folder.
            links = sorted({re.sub(r"[^\w./*-]+", "*", link) for link in _outward_links(turn.on_disk(turn.cwd))})
            launch.args += ["--allowed-tools", "edit(./**),write_file(./**)"]
            launch.args += [f"--exclude-tools=edit(./{link}{below})" for link in links for below in ("", "/**")]
        if turn.shell:
            put_shell_on_path(launch, turn, folder, name="bash")
            launch.args += ["--allowed-tools", "run_shell_command"]
        launch.args += ["-o", "stream-json", "--include-partial-messages"]
        if turn.resume:
            launch.args += ["--resume", turn.resume]
        return launch

    def _launch_acp(self, turn: Turn, folder: Path) -> Launch:
        launch = self._confined(turn, folder)
        launch.args.append("--acp")  # it asks before each edit
        return launch

    @property
    def _compile_cache(self) -> Path:
        return self.cache / "node" / "qwen"

    def _confined(self, turn: Turn, folder: Path) -> Launch:
        """Return the part of a launch that warm and one-shot runs share, which holds qwen to the turn's access."""
        excluded = _NEVER if turn.access == "write" else f"{_NEVER},edit,write_file,notebook_edit"
        excluded += "" if turn.shell else ",run_shell_command"
        launch = Launch(
            args=[*self.arguments(turn), "--safe-mode", "--approval-mode", "default", "--exclude-tools", excluded],
            # Even in safe mode qwen takes its endpoint from a project's `.env` and settings. It reads
            # neither in a folder that is not trusted, and a system setting outranks the user's.
            files={
                folder / "settings.json": json.dumps(settings.system_settings(turn)),
                folder / "trusted.json": json.dumps({"/": "DO_NOT_TRUST"}),
            },
            env={
                "QWEN_CODE_SYSTEM_SETTINGS_PATH": str(folder / "settings.json"),
                "QWEN_CODE_SYSTEM_DEFAULTS_PATH": str(settings.system_defaults_file(turn)),
                "QWEN_CODE_TRUSTED_FOLDERS_PATH": str(folder / "trusted.json"),
                "QWEN_CODE_NO_RELAUNCH": "true",
                "QWEN_SANDBOX": "false",  # in its container it would start afresh, and trust the project
                "NODE_COMPILE_CACHE": str(self._compile_cache),
                # qwen keeps quiet about a 429 for over a minute, but the OpenAI library inside it does not.
                "OPENAI_LOG": "info",
            },
        )
        launch.args += [f"--exclude-tools={rule}" for rule in settings.denied(turn)]
        launch.args += ["--openai-logging", f"--openai-logging-dir={folder / 'tmp' / LOG_FOLDER}"]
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
    own = settings.own_folder(turn)
    return [own / "settings.json", own / "oauth_creds.json", own / ".env", turn.home / ".env"]


def _has_key(turn: Turn) -> bool:
    return "OPENAI_API_KEY" in turn.env or any(path.exists() for path in _settings_files(turn)[1:3])


def _login_method(turn: Turn) -> LoginMethod | None:
    users = read_settings(settings.own_folder(turn) / "settings.json")
    chosen = value_at(users, "security.auth.selectedType")
    if chosen == "qwen-oauth":
        return LoginMethod("Qwen OAuth, which has been discontinued")
    if value_at(users, f"modelProviders.{chosen}"):
        return LoginMethod("a provider in its settings.json")
    return LoginMethod(f"a key of the {chosen or 'openai'} kind") if _has_key(turn) else None


def _state(turn: Turn) -> list[StateFolder]:
    fresh = ("tmp", "debug", "usage*", "sessions", "extension*", "installation_id", "*.lock")
    return [StateFolder(settings.own_folder(turn), ("projects/", "oauth_creds.json"), fresh)]


def _model_name(model_id: str) -> str:
    return re.sub(r"^\$runtime\|[^|]*\||\([\w-]+\)$", "", model_id)  # as in "$runtime|openai|NAME(openai)"


def _outward_links(root: Path) -> Iterator[str]:
    """Yield the links that leave `root`, and links to folders, through which those have a second name."""
    for entry in entries_below(root):
        if entry.is_symlink():
            target = Path(os.path.realpath(entry))
            if not target.is_relative_to(root) or target.is_dir():
                path = Path(entry).relative_to(root)
                # pnpm makes thousands of links, and one rule covers them all.
                yield "**/node_modules" if "node_modules" in path.parts else str(path)
