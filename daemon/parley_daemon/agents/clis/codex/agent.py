"""How to start codex."""

import os
import sys
from pathlib import Path
from zlib import crc32

from parley_daemon.agents.base import (
    Agent,
    LoginDetection,
    LoginMethod,
    OneShot,
    SandboxNeeds,
    billed_key,
    needs_version,
)
from parley_daemon.agents.clis.codex import permissions, shell_server
from parley_daemon.agents.clis.codex.quota import last_quota
from parley_daemon.agents.clis.codex.reader import SHELL_SERVER, CodexReader
from parley_daemon.agents.clis.codex.rules import apply_rules
from parley_daemon.agents.launch.cli_settings import Document, table_at, toml_value
from parley_daemon.agents.launch.notes import Notes
from parley_daemon.agents.launch.schema_support import as_strict
from parley_daemon.agents.launch.shell import add_confined_shell, users_bash
from parley_daemon.agents.turn import Launch, Turn
from parley_daemon.system.sandbox.policy import StateFolder

_SCRATCH = ("*.sqlite*", "tmp", ".tmp", "log", "cache", "*_cache.json", "shell_snapshots", "*lock*", "installation_id")
_BOUNDED_RETRIES = "--disable=unbounded_connection_retries"
_OVERRIDES = (
    'approval_policy="never"',
    "analytics.enabled=false",
    "notify=[]",  # a command that runs after every turn, outside the sandbox
    "features.apps=false",  # connectors, which are MCP servers under another name
    "sandbox_workspace_write={writable_roots=[],exclude_slash_tmp=true,network_access=false}",
)


class Codex(Agent):
    """`codex exec`, held to the turn's access by its own sandbox."""

    program = "codex"
    install_hint = "Install it with `npm install -g @openai/codex`."
    login_hint = "Log in with `codex login`."
    upgrade_hint = needs_version("0.151.0", "@openai/codex")
    optional_flags = {_BOUNDED_RETRIES: 0}
    max_prompt_characters = 1_048_576
    enforces_read_only = True
    is_sandboxed_by_default = True
    has_own_sandbox = True
    has_shell = True
    reads_files = True
    takes_images = True
    efforts = ("minimal", "low", "medium", "high", "xhigh")
    safe_options = ("--model", "-m")

    @property
    def one_shot(self) -> OneShot:
        return OneShot(self._launch, CodexReader, expected_model=_expected_model, quota=last_quota)

    @property
    def login(self) -> LoginDetection:
        return LoginDetection(
            status_args=("login", "status"), has_key=_has_key, method=self._login_method, files=_login_files
        )

    @property
    def sandbox_needs(self) -> SandboxNeeds:
        return SandboxNeeds(
            state=_state,
            writable=lambda turn: [self._index_folder(turn)],
            uses_keyring=lambda turn: _uses_keyring(permissions.configs(turn, self.arguments(turn))),
        )

    def add_notes(self, notes: Notes, turn: Turn) -> None:
        """Add the project's notes. codex reads the user's by itself."""
        notes.add_projects(("AGENTS.override.md", "AGENTS.md"))

    def takes_schema(self, turn: Turn) -> bool:
        return as_strict(turn.options.schema) is not None

    def _launch(self, turn: Turn, folder: Path) -> Launch:
        configs = permissions.configs(turn, self.arguments(turn))
        launch = Launch(args=["exec", *self.arguments(turn), "--json"], stdin=turn.prompt)
        launch.args += permissions.sandbox_arguments(turn, configs)
        apply_rules(launch, turn, folder, uses_keyring=_uses_keyring(configs))
        launch.args += ["--disable", "plugins", "--disable", "hooks", _BOUNDED_RETRIES]

        servers = {name for config in configs for name in table_at(config, "mcp_servers")}
        overrides = [
            *_OVERRIDES,
            "mcp_servers=" + toml_value({name: {"enabled": False} for name in sorted(servers)}),
            # A project that the user has trusted brings its own config.toml, with servers and commands.
            "projects="
            + toml_value({str(each): {"trust_level": "untrusted"} for each in (turn.cwd, *turn.cwd.parents)}),
        ]
        if turn.options.system_prompt:
            launch.files[folder / "system.md"] = turn.options.system_prompt
            overrides.append(f"model_instructions_file={toml_value(str(folder / 'system.md'))}")
        if turn.walls and turn.walls.around_agent:
            overrides.append(f"sqlite_home={toml_value(str(self._index_folder(turn)))}")
        if turn.shell:  # its own shell lets the model choose the program, and so could not be wrapped
            server = _shell_server(add_confined_shell(launch, turn, folder, name=users_bash(turn)))
            overrides.append(f"mcp_servers.{SHELL_SERVER}={toml_value(server)}")
            launch.args += ["--disable", "shell_tool"]
        if turn.options.effort:
            overrides.append(f"model_reasoning_effort={toml_value(turn.options.effort)}")
        for override in overrides:
            launch.args += ["-c", override]

        if turn.options.skip_git_repo_check:
            launch.args.append("--skip-git-repo-check")
        if turn.model:
            launch.args += ["-m", turn.model]
        if schema := as_strict(turn.options.schema):
            launch.files[folder / "schema.json"] = schema
            launch.args += ["--output-schema", str(folder / "schema.json")]
        if turn.resume:
            launch.args += ["resume", turn.resume]
        if images := [f"--image={path}" for path, each in turn.attached_files(folder).items() if each.image_type]:
            launch.args += [*images, "--"]
        launch.args.append("-")
        return launch

    def _index_folder(self, turn: Turn) -> Path:
        """Return the folder for codex's SQLite files in a sandbox.

        They index its sessions, and the user's own cannot be shared one by one.
        """
        return self.cache / f"codex-{crc32(os.fsencode(permissions.own_folder(turn))):08x}"

    def _login_method(self, turn: Turn) -> LoginMethod | None:
        configs = permissions.configs(turn, self.arguments(turn))
        provider = next((config["model_provider"] for config in configs if "model_provider" in config), "openai")
        is_logged_in = (permissions.own_folder(turn) / "auth.json").exists()
        if provider != "openai":
            return LoginMethod(f"the provider {provider} in its config.toml")
        if turn.env.get("CODEX_API_KEY"):
            return billed_key("CODEX_API_KEY", has_subscription=is_logged_in)
        return LoginMethod("what `codex login` stored") if is_logged_in or _uses_keyring(configs) else None


def _has_key(turn: Turn) -> bool:
    return "CODEX_API_KEY" in turn.env or any("model_provider" in config for config in permissions.configs(turn, []))


def _login_files(turn: Turn) -> list[Path]:
    return [permissions.own_folder(turn) / name for name in ("auth.json", "config.toml")]


def _state(turn: Turn) -> list[StateFolder]:
    folder = permissions.own_folder(turn)
    # It saves a refreshed token by a rename, and the old token is then void.
    return [StateFolder(folder, ("sessions/", "auth.json"), _SCRATCH, is_shared=(folder / "auth.json").exists())]


def _uses_keyring(configs: list[Document]) -> bool:
    stores = [config["cli_auth_credentials_store"] for config in configs if "cli_auth_credentials_store" in config]
    return stores[:1] not in ([], ["file"])


def _shell_server(programs: Path) -> Document:
    return {
        "command": sys.executable,
        "args": ["-IS", shell_server.__file__, str(programs / "run")],
        "required": True,
        "default_tools_approval_mode": "approve",
        "tool_timeout_sec": shell_server.MOST_SECONDS + 10,
    }


def _expected_model(turn: Turn) -> str | None:
    return turn.model or next(
        (str(config["model"]) for config in permissions.configs(turn, []) if "model" in config), None
    )
