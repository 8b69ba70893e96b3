"""How to start gemini, warm or for one question."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from parley_daemon.agents.attached import attachments_folder
from parley_daemon.agents.base import (
    Acp,
    Agent,
    LoginDetection,
    LoginMethod,
    OneShot,
    SandboxNeeds,
    billed_key,
    needs_version,
)
from parley_daemon.agents.clis.gemini import dotenv, endings
from parley_daemon.agents.clis.gemini.policy import policy_for
from parley_daemon.agents.clis.gemini.reader import GeminiReader
from parley_daemon.agents.clis.gemini.settings import Layers
from parley_daemon.agents.launch.cli_settings import cannot_confine, links_to_all_but, read_settings, value_at
from parley_daemon.agents.launch.notes import Notes
from parley_daemon.agents.launch.prompts import without_attachments, without_commands
from parley_daemon.agents.launch.shell import put_shell_on_path
from parley_daemon.agents.output.events import Retry
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.turn import Launch, Turn
from parley_daemon.system.programs import find_program
from parley_daemon.system.sandbox.policy import StateFolder
from parley_protocol.errors import Code, ParleyError

_WITHOUT_CONTAINER = (
    'Turn `sandbox_mode` off, or set `env_vars = {GEMINI_SANDBOX = "false"}` under [agents.gemini]; '
    "gemini stays read-only."
)
_HAS_AGY = 'Antigravity (`agy`) is installed: ask `antigravity`, or set `cli_command = "agy"` under [gemini].'
_RETRY = re.compile(r"Attempt (\d+) failed(?:.*Retrying after (\d+)ms|.*?(Retrying with backoff))?")


class Gemini(Agent):
    """`gemini` under a policy that denies every tool but those that the turn's access allows."""

    program = "gemini"
    install_hint = "Install it with `npm install -g @google/gemini-cli`."
    login_hint = (
        "Run `gemini` once to log in, or set GEMINI_API_KEY (in your environment or ~/.gemini/.env). A personal Google "
        'account may now need Antigravity (`agy`): ask `antigravity`, or set `cli_command = "agy"` under [gemini].'
    )
    upgrade_hint = needs_version("0.47.0", "@google/gemini-cli")
    enforces_read_only = True
    is_sandboxed_by_default = True
    has_shell = True
    reads_files = True
    takes_images = True
    efforts = ("minimal", "low", "medium", "high")
    safe_options = ("--model", "-m")
    has_container = True

    @property
    def one_shot(self) -> OneShot:
        return OneShot(self._launch, GeminiReader, ending=endings.one_shot_ending)

    @property
    def acp(self) -> Acp:
        return Acp(
            self._launch_acp,
            prompt=_acp_prompt,
            suits=_suits_acp,
            is_required=_needs_acp,
            serves_any_folder=True,
            takes_model_at_start=True,
            job_files=("gemini-client-error-*.json", endings.RESPONSES),  # an error report has the prompt in it
            ending=endings.warm_ending,
            settings_files=_settings_files,
            login_prompt="Please visit the following URL to authorize",
        )

    @property
    def login(self) -> LoginDetection:
        return LoginDetection(has_key=_has_key, method=_login_method, files=_login_files)

    @property
    def sandbox_needs(self) -> SandboxNeeds:
        return SandboxNeeds(
            state=_state,
            writable=lambda _turn: [self._compile_cache],
            uses_keyring=lambda turn: not _has_key(turn) or "GEMINI_FORCE_ENCRYPTED_FILE_STORAGE" in turn.env,
            starts_container=_starts_container,
        )

    def executable(self, env: Mapping[str, str]) -> str:
        try:
            return super().executable(env)
        except ParleyError as error:
            if find_program("agy", env):
                error.data["suggestion"] = f"{_HAS_AGY} For gemini itself: {error.suggestion}"
            raise

    def read_log_line(self, line: str, reply: Reply) -> None:
        if retry := _RETRY.match(line):
            reply.add(Retry(self.fault(line), _wait_after(retry)))

    def _launch(self, turn: Turn, folder: Path) -> Launch:
        layers = Layers(turn)
        launch = self._confined(layers, folder)
        if _project_notes(turn).has_refused:
            cause = "GEMINI.md links to or imports something other than the repository's Markdown"
            raise cannot_confine("gemini", cause, "Take that out, or ask another agent.")
        images = [path for path, each in turn.attached_files(folder).items() if each.image_type]
        requests = [f"Look at the attached image {path} with read_file." for path in images]
        launch.stdin = without_attachments("\n\n".join((turn.prompt, *requests)))
        if turn.attached:
            launch.args.append(f"--include-directories={attachments_folder(folder)}")
        # Settings are read before --skip-trust takes effect, so the project's are dropped. Its `.env` is read after.
        launch.args += ["--skip-trust", "-o", "stream-json"]
        launch.env = dotenv.pinned_variables(turn) | launch.env
        if turn.resume:
            launch.args += ["--resume", turn.resume]
        if turn.shell:
            put_shell_on_path(launch, turn, folder)
        if turn.debug:
            launch.args.append("--debug")
        if turn.container or layers.asks_for_container:
            _check_sandboxable(layers)
        if turn.container and not layers.asks_for_container:
            launch.args.append("--sandbox")
        return launch

    def _launch_acp(self, turn: Turn, folder: Path) -> Launch:
        launch = self._confined(Layers(turn), folder, for_acp=True)
        launch.args.append("--acp")  # and never --skip-trust, which here would run the project's hooks
        launch.env = dotenv.pinned_account(turn) | launch.env | {"GEMINI_RESTRICTED_MODE": "true"}
        if turn.shell:
            put_shell_on_path(launch, turn, folder)
        return launch

    @property
    def _compile_cache(self) -> Path:
        return self.cache / "node" / "gemini"

    def _confined(self, layers: Layers, folder: Path, *, for_acp: bool = False) -> Launch:
        """Return the part of a launch that warm and one-shot runs share, which holds gemini to the turn's access."""
        turn = layers.turn
        layers.check_folders()
        # gemini's container sees TMPDIR and nothing else of ours. Anywhere else, the policy is out of its reach.
        policy = folder / ("tmp" if _starts_container(turn) else "") / "policy.toml"
        if "," in str(policy):
            message = f"gemini would split the path of its policy, {policy}, at the comma, and run without it."
            raise ParleyError.failure(Code.CONFIGURATION, message, "Set PARLEY_HOME to a path with no comma.")
        launch = Launch(
            args=[
                *self.arguments(turn),
                *("--allowed-mcp-server-names", "__none__", "-e", "none"),
                *("--policy", str(policy), "--approval-mode", "default"),
            ],
            env={
                "GEMINI_CLI_TRUST_WORKSPACE": "false",  # even where the user has trusted the folder
                "GEMINI_CLI_NO_RELAUNCH": "true",
                "NO_BROWSER": "true",  # an expired log-in fails, where it would wait for a browser
                "NODE_COMPILE_CACHE": str(self._compile_cache),
            },
            files={policy: policy_for(layers)},
        )
        if (settings := layers.replacement(for_acp=for_acp)) is not None:
            stand_in = launch.stand_in = folder / "home" / ".gemini"
            launch.env["GEMINI_CLI_HOME"] = str(stand_in.parent)
            launch.files[stand_in / "settings.json"] = json.dumps(settings)
            launch.links = links_to_all_but(dotenv.own_folder(turn), stand_in, "settings.json")
        endings.ask_for_endings(launch, layers, folder)
        if turn.model:
            launch.args += ["-m", turn.model]
        if turn.options.system_prompt:
            launch.files[folder / "tmp" / "system.md"] = turn.options.system_prompt
            launch.env["GEMINI_SYSTEM_MD"] = str(folder / "tmp" / "system.md")
        return launch


def _suits_acp(turn: Turn) -> bool:
    # In Cloud Shell gemini takes its project from each folder's `.env`, and keeps it for the next.
    return not (
        turn.container or turn.debug or Layers(turn).asks_for_container or turn.env.get("CLOUD_SHELL") == "true"
    )


def _needs_acp(turn: Turn) -> bool:
    # A one-shot gemini takes no image in its prompt, and always loads GEMINI.md, wherever a link leads.
    return bool(turn.images) or not turn.with_notes or _project_notes(turn).has_refused


def _acp_prompt(turn: Turn) -> list[str]:
    notes = _project_notes(turn).text() if turn.with_notes and not turn.resume else ""
    return [*([f"{notes}\n\n"] if notes else []), without_commands(turn.prompt)]


def _project_notes(turn: Turn) -> Notes:
    """Return the project's notes. gemini reads the user's by itself."""
    chosen = value_at(read_settings(dotenv.own_folder(turn) / "settings.json"), "context.fileName")
    names = [name for name in (chosen if isinstance(chosen, list) else [chosen]) if isinstance(name, str)]
    notes = Notes(turn)
    notes.add_projects(*([name] for name in (*names, "GEMINI.md")))
    return notes


def _settings_files(turn: Turn) -> list[Path]:
    own = dotenv.own_folder(turn)
    return [own / name for name in ("settings.json", "google_accounts.json", "oauth_creds.json")]


def _has_key(turn: Turn) -> bool:
    env = {**turn.env, **dotenv.pinned_account(turn)}
    return bool(env["GEMINI_API_KEY"] or env["GOOGLE_API_KEY"]) or _settings_files(turn)[-1].exists()


def _login_method(turn: Turn) -> LoginMethod | None:
    layers = Layers(turn)
    if layers.auth_type == "gemini-api-key" and layers.env.get("GEMINI_API_KEY"):
        is_by_chance = not layers.value("security.auth.selectedType") and _settings_files(turn)[-1].exists()
        return billed_key("GEMINI_API_KEY", has_subscription=is_by_chance)
    names = {"oauth-personal": "your Google account", "vertex-ai": "Vertex AI", "gemini-api-key": "its stored key"}
    return LoginMethod(names.get(layers.auth_type, layers.auth_type)) if layers.auth_type else None


def _login_files(turn: Turn) -> list[Path]:
    return [*_settings_files(turn), dotenv.own_folder(turn) / ".env"]


def _state(turn: Turn) -> list[StateFolder]:
    kept = ("tmp/", "history/", "oauth_creds.json", "google_accounts.json")
    return [StateFolder(dotenv.own_folder(turn), kept, fresh=("projects.json*", "state.json"))]


def _starts_container(turn: Turn) -> bool:
    return turn.container or Layers(turn).asks_for_container


def _check_sandboxable(layers: Layers) -> None:
    """Raise if gemini, inside its container, would obey settings that must be kept from it.

    It starts afresh there, without the variables that hold the project's files off.
    """
    turn = layers.turn
    own_settings = [turn.cwd / ".gemini"] if turn.cwd != turn.home.resolve() else []
    if layers.replacement() is not None:
        own_settings.append(dotenv.own_folder(turn) / "settings.json")
    for path in (*filter(Path.exists, own_settings), *dotenv.projects_files(turn)):
        message = f"Inside its container sandbox gemini would obey {path}."
        raise ParleyError.failure(Code.FORBIDDEN, message, _WITHOUT_CONTAINER)


def _wait_after(retry: re.Match[str]) -> float:
    """Return the seconds until gemini's next try.

    Where it names none, that is the least that its backoff can be: 5 s, doubled up to 30, less 30% of jitter.
    """
    attempt, milliseconds, is_backoff = retry.groups()
    if is_backoff:
        return 0.7 * min(5 * 2.0 ** (int(attempt[:2]) - 1), 30)
    return int((milliseconds or "0")[:9]) / 1000
