"""The policies of Parley's two sandboxes, which together are called a turn's walls.

One is around an agent, which needs its keys and the network. The other is around a command, which gets neither.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from parley_common.config import CommandsConfig
from parley_common.home import DEPTH_VARIABLE, OWNER_VARIABLE, Home
from parley_daemon.system.processes.inheritance import UMASK_VARIABLE
from parley_daemon.system.sandbox.policy import Backend, Mount, Policy, StateFolder, Wrapping
from parley_daemon.system.sandbox.view import WorkspaceView

_SECRETS = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", "Library/Keychains", ".netrc", ".git-credentials"),
    *(".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".config/gh", ".config/git/credentials", ".vault-token"),
    *(".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".cache/huggingface/token", ".env"),
    *(".bash_history", ".zsh_history", ".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile"),
)
_SECRET_VARIABLES = ("GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "KUBECONFIG")
_CACHES = (".cache", ".npm", ".cargo", ".rustup", ".pyenv", ".nvm", ".gradle", ".m2", "go", ".local/share/uv")
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "npm_config_cache", "UV_CACHE_DIR", "PIP_CACHE_DIR", "GOCACHE")
# A list of what may pass, since a secret can have any name.
_FOR_COMMANDS = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TERM|NO_COLOR|CI|CC|CXX|(C|CXX|CPP|LD|RUST)FLAGS"
    r"|LD_LIBRARY_PATH|PKG_CONFIG_PATH|SDKROOT|DEVELOPER_DIR|VIRTUAL_ENV|PYTHONPATH|PYENV_(ROOT|VERSION)"
    r"|CONDA_(PREFIX|DEFAULT_ENV)|NODE_PATH|NVM_(DIR|BIN)|(CARGO|RUSTUP|JAVA|VOLTA|PNPM|GEM|GRADLE_USER)_HOME"
    r"|RUSTUP_TOOLCHAIN|GO(PATH|ROOT|FLAGS|MODCACHE)|GEM_PATH|(ASDF|MISE)_DATA_DIR|UV_PYTHON(_INSTALL_DIR)?"
    rf"|{DEPTH_VARIABLE}|{UMASK_VARIABLE}"
)


class Walls(Struct, frozen=True):
    """The back end and the settings from which the sandboxes of one turn or one check are built."""

    backend: Backend
    home: Home
    commands: CommandsConfig
    cli_state: tuple[Path, ...]
    """Where the AI CLIs keep their log-ins. An agent sees only its own, and a command none."""
    around_agent: bool = False
    """Whether the agent itself is confined, and not only its commands."""
    workspace: WorkspaceView | None = None

    def agent_policy(
        self, *, cwd: Path, may_write: bool, folder: Path, env: Mapping[str, str], mentioned: Iterable[str]
    ) -> Policy:
        """Return the policy around an agent, to which the caller adds the agent's own state folders.

        `mentioned` are paths that it may need from /tmp.
        """
        named = [*mentioned, str(cwd), *_paths_in(env)]
        policy = Policy(
            cwd=cwd,
            tmp=folder / "tmp",
            writable=(cwd,) if may_write and not self.workspace else (),
            readable=(*shown_from_private_folders(named), folder, self.home.empty),
            hidden=(*self._daemons_files(), *(path for path in self.cli_state if path != cwd)),
            state=_cloud_credentials(Path(env.get("HOME") or "/"), env),
            network=True,
            holds_sandboxes=True,
        )
        return self._with_workspace(policy, may_write=may_write)

    def wrap_command(self, cwd: Path, folder: Path, env: Mapping[str, str], mentioned: Sequence[str] = ()) -> Wrapping:
        """Return how to start a command that may write in the workspace, or else in `cwd`.

        The result's `env` is the command's whole environment.
        """
        user_home = Path(env.get("HOME") or "/")
        tmp = folder / "tmp"
        passed = command_environment(env, self.commands, None if self.backend.can_mount else self.workspace)
        passed |= {"TMPDIR": str(tmp), OWNER_VARIABLE: str(folder)}
        if not self.backend.has_overlays:
            passed |= {name: str(tmp / "cache" / name.lower()) for name in _CACHE_VARIABLES}
        secrets = [user_home / name for name in _SECRETS]
        secrets += [Path(env[name]) for name in _SECRET_VARIABLES if name in env]
        named = [*mentioned, str(cwd), *_paths_in(passed)]
        policy = Policy(
            cwd=cwd,
            tmp=tmp,
            writable=(*(() if self.workspace else (cwd,)), *expanded(self.commands.writable, user_home)),
            readable=(*shown_from_private_folders(named), *((folder,) if self.around_agent else ())),
            hidden=(*self._daemons_files(), *self.cli_state, *secrets),
            caches=tuple(user_home / name for name in _CACHES if not cwd.is_relative_to(user_home / name)),
            network=self.commands.network,
            domains=tuple(self.commands.domains),
            is_nested=self.around_agent,
        )
        wrapping = self.backend.wrap(self._with_workspace(policy, may_write=True), folder / "command")
        restored = ["/usr/bin/env", f"PATH={passed.get('PATH', os.defpath)}", f"TMPDIR={tmp}"]
        return Wrapping([*wrapping.argv, *restored], wrapping.files, passed | wrapping.env)

    def _with_workspace(self, policy: Policy, *, may_write: bool) -> Policy:
        """Return the policy with the workspace shown, and put in the original's place if it may be written."""
        view = self.workspace
        if view is None:
            return policy
        objects = tuple(path for mount in view.git_objects for path in (mount.source, mount.target))
        if not may_write:  # it runs nothing there, so the copy can stay where it is
            mounts = list(view.git_objects if self.backend.can_mount else ())
            return replace(policy, readable=(*policy.readable, view.copy, *objects), mounts=tuple(mounts))
        if not self.backend.can_mount:
            return replace(
                policy,
                cwd=view.in_copy(policy.cwd),
                writable=(*policy.writable, view.copy),
                readable=(*policy.readable, *objects),
                hidden=(*policy.hidden, view.original),
            )
        if policy.is_nested:  # the agent's own wall has made the mounts, and they only have to be kept
            mounts = [Mount(view.original, view.original, "write")]
            mounts += [replace(mount, source=mount.target) for mount in view.git_objects]
        else:
            mounts = [Mount(view.copy, place, "write") for place in (view.original, view.copy)]
            mounts += [*view.dependencies, *view.git_objects]
        return replace(policy, cwd=view.in_original(policy.cwd), mounts=tuple(mounts))

    def _daemons_files(self) -> tuple[Path, ...]:
        return self.home.path, self.home.socket.parent


def command_environment(
    env: Mapping[str, str], commands: CommandsConfig, moved: WorkspaceView | None
) -> dict[str, str]:
    """Return the variables that a command may have, which include no keys.

    `moved` is the workspace, if that is not at the original's path.
    """
    passed = {name: value for name, value in env.items() if _FOR_COMMANDS.fullmatch(name) or name in commands.env}
    if moved is None:
        return passed
    if moved.python_path:
        passed["PYTHONPATH"] = ":".join(filter(None, (passed.get("PYTHONPATH"), *map(str, moved.python_path))))
    return {name: moved.repointed(value) for name, value in passed.items()}


def _paths_in(env: Mapping[str, str]) -> list[str]:
    return [part for value in env.values() for part in value.split(":")]


def expanded(paths: Iterable[str], user_home: Path) -> tuple[Path, ...]:
    """Return the paths with the user's home in place of a leading `~`."""
    return tuple(Path(re.sub("^~", lambda _: str(user_home), path)) for path in paths)


def shown_from_private_folders(paths: Iterable[str]) -> tuple[Path, ...]:
    """Return the folders of /tmp and /run that a sandbox must show for those paths to work.

    Each is the whole top folder of a path, since a program may need anything beside it.
    """
    shown = set()
    for path in {path for path in paths if path.startswith("/") and "\0" not in path}:
        for spelling in (Path(path), Path(os.path.realpath(path))):
            if (spelling.parts[1:2] == ("tmp",) and len(spelling.parts) > 2) or spelling.parts[1:3] in (
                ("run", "media"),
                ("run", "secrets"),
            ):
                shown.add(Path(*spelling.parts[:3]))
    return tuple(sorted(shown))


def _cloud_credentials(user_home: Path, env: Mapping[str, str]) -> tuple[StateFolder, ...]:
    """Return the folders in which Bedrock, Vertex and Azure log-ins refresh their tokens."""
    gcloud = Path(env.get("CLOUDSDK_CONFIG") or user_home / ".config/gcloud")
    folders = (
        StateFolder(user_home / ".aws", kept=("sso", "cli", "login")),
        StateFolder(gcloud, kept=("access_tokens.db", "credentials.db"), fresh=("logs", "*-journal", ".last_*", "gce")),
        StateFolder(
            user_home / ".azure", kept=("msal_token_cache.json",), fresh=("commands", "logs", "*.sess", "*.bin")
        ),
    )
    return tuple(folder for folder in folders if folder.path.is_dir())
