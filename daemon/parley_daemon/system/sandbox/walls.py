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
from parley_common.home import OWNER_VARIABLE, Home
from parley_daemon.system.sandbox import ports
from parley_daemon.system.sandbox.layers import disposable, layer_for
from parley_daemon.system.sandbox.policy import Backend, Mount, Policy, StateFolder, Wrapping
from parley_daemon.system.sandbox.secrets import real_places, secret_paths
from parley_daemon.system.sandbox.variables import adjustments, cache_folders, command_environment, loads_code
from parley_daemon.system.sandbox.view import WorkspaceView

# People link these to another disk.
_CACHES = (".cache", ".local", ".npm", ".cargo", ".rustup", ".pyenv", ".nvm", ".gradle", ".m2", ".ccache", "go")
_NOT_DISPOSABLE = re.compile(r"/|/tmp|/(run|dev|proc|sys)(/.*)?")


class Walls(Struct, frozen=True):
    """The back end and the settings from which the sandboxes of one turn or one check are built."""

    backend: Backend
    home: Home
    commands: CommandsConfig
    cli_state: tuple[Path, ...]
    """Where the AI CLIs keep their log-ins. An agent sees only its own, and a command none."""
    port_locks: ports.PortLocks
    around_agent: bool = False
    """Whether the agent itself is confined, and not only its commands."""
    workspace: WorkspaceView | None = None

    @property
    def relayed_ports(self) -> Sequence[int]:
        """The ports of the host that need a relay for a command to reach them."""
        return self.commands.ports if self.backend.can_mount and not self.commands.network else ()

    def agent_policy(
        self,
        *,
        cwd: Path,
        may_write: bool,
        has_shell: bool,
        folder: Path,
        env: Mapping[str, str],
        mentioned: Iterable[str],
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
            reachable=_reachable(env),
            hidden=(*self._daemons_files(), *(path for path in self.cli_state if path != cwd)),
            state=_cloud_credentials(Path(env.get("HOME") or "/"), env),
            network=True,
            holds_sandboxes=True,
        )
        if has_shell and self.backend.can_mount:
            # No overlay can be mounted from inside, so what its commands are to see is made ready here, out of its way.
            for root, mounts in self._disposable_folders(folder, env).items():
                aside = [replace(each, target=self._aside(root) / each.target.relative_to(root)) for each in mounts]
                policy = replace(policy, mounts=(*policy.mounts, *aside))
        return self._with_workspace(policy, may_write=may_write)

    def wrap_command(
        self,
        cwd: Path,
        folder: Path,
        env: Mapping[str, str],
        mentioned: Sequence[str] = (),
        tmp: Path | None = None,
        *,
        shown: Sequence[Path] = (),
    ) -> Wrapping:
        """Return how to start a command that may write in the workspace, or else in `cwd`.

        The result's `env` is the command's whole environment. `tmp` is its TMPDIR, if not the one in `folder`.
        The rest of `folder` is hidden but for `shown`, since an agent's settings there may hold its key. `folder` need
        not exist yet.
        """
        can_mount = self.backend.can_mount
        tmp = tmp or folder / "tmp"
        shown_tmp = Path("/tmp") if can_mount else tmp  # a socket's path must be short
        passed = command_environment(env, self.commands, None if can_mount else self.workspace)
        named = [*mentioned, str(cwd), *_paths_in(passed)]
        passed |= adjustments(self.backend, passed, shown_tmp, has_network=self.commands.network)
        passed |= {"TMPDIR": str(tmp), OWNER_VARIABLE: str(folder)}
        hand_over = ports.hand_over_command(self.relayed_ports, folder)
        policy = Policy(
            cwd=cwd,
            tmp=tmp,
            writable=(
                *(() if self.workspace else (cwd,)),
                *expanded(self.commands.writable, Path(env.get("HOME") or "/")),
            ),
            readable=shown_from_private_folders([*named, *ports.needed_paths(hand_over)]),
            expected=(*shown, *([ports.relay_folder(folder)] if hand_over else [])),
            reachable=_reachable(passed),
            hidden=self._secrets(env),
            writes_to_disk=True,
            network=self.commands.network,
            domains=tuple(self.commands.domains),
            ports=tuple(self.commands.ports),
            own_sockets=(self.workspace.copy,) if self.workspace else (),
            is_nested=self.around_agent,
        )
        if can_mount:
            policy = self._with_disposable_folders(policy, folder, env)
        wrapping = self.backend.wrap(self._with_workspace(policy, may_write=True), folder / "command")
        set_inside = {"PATH": os.defpath} | {name: passed.pop(name) for name in list(passed) if loads_code(name)}
        assignments = [f"{name}={value}" for name, value in (set_inside | {"TMPDIR": str(shown_tmp)}).items()]
        argv = [*wrapping.argv, *hand_over, "/usr/bin/env", *assignments]
        return replace(wrapping, argv=argv, env=passed | wrapping.env)

    def _secrets(self, env: Mapping[str, str]) -> tuple[Path, ...]:
        return (*self._daemons_files(), *self.cli_state, *secret_paths(env))

    def _disposable_folders(self, folder: Path, env: Mapping[str, str]) -> dict[Path, list[Mount]]:
        """Return the mounts that make HOME disposable, and each cache or secret's folder outside it."""
        user_home = Path(env.get("HOME") or "/")
        secrets = real_places(self._secrets(env))
        wanted = [user_home, *(user_home / name for name in _CACHES)]
        wanted += cache_folders(command_environment(env, self.commands, None))
        wanted += [path.parent for path in secrets if path.is_file() and not path.is_relative_to("/tmp")]
        checkout = [self.workspace.original] if self.workspace else []
        roots: list[Path] = []
        for path in sorted({Path(os.path.realpath(each)) for each in wanted}):
            is_taken = any(map(path.is_relative_to, (*roots, *secrets, *checkout)))
            if path.is_dir() and not is_taken and not _NOT_DISPOSABLE.fullmatch(str(path)):
                roots.append(path)
        layers = self.workspace.layers if self.workspace else folder / "layers"
        return {root: disposable(root, secrets, layers, has_overlays=bool(self.backend.overlays)) for root in roots}

    def _with_disposable_folders(self, policy: Policy, folder: Path, env: Mapping[str, str]) -> Policy:
        """Return a command's policy with those mounts. Of its hidden paths, it keeps the ones that could still show."""
        folders = self._disposable_folders(folder, env)
        if policy.is_nested:
            mounts = [Mount(self._aside(root), root, "write") for root in folders]
        else:
            mounts = [mount for each in folders.values() for mount in each]
        shown_again = [*real_places(policy.writable), *([self.workspace.original] if self.workspace else [])]
        hidden = [
            path
            for path in real_places(policy.hidden)
            if not any(map(path.is_relative_to, folders)) or any(map(path.is_relative_to, shown_again))
        ]
        return replace(policy, mounts=tuple(mounts), hidden=tuple(hidden))

    def _aside(self, root: Path) -> Path:
        """Return the place, in an agent's sandbox, of the disposable version of a folder."""
        return layer_for(root, self.home.path.resolve() / "disposable")

    def _with_workspace(self, policy: Policy, *, may_write: bool) -> Policy:
        """Return the policy with the workspace shown, and put in the original's place if it may be written."""
        view = self.workspace
        if view is None:
            return policy
        objects = tuple(path for mount in view.git_objects for path in (mount.source, mount.target))
        if not may_write:  # it runs nothing there, so the copy can stay where it is
            mounts = list(view.git_objects if self.backend.can_mount else ())
            return replace(policy, readable=(*policy.readable, view.copy, *objects), mounts=(*policy.mounts, *mounts))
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
            mounts = [mount for mount in view.mounts if mount.source.exists()]
            mounts += [Mount(view.copy, view.copy, "own"), *view.git_objects]
        return replace(policy, cwd=view.in_original(policy.cwd), mounts=(*policy.mounts, *mounts))

    def _daemons_files(self) -> tuple[Path, ...]:
        return self.home.path, self.home.socket.parent


def _paths_in(env: Mapping[str, str]) -> list[str]:
    return [part for value in env.values() for part in value.split(":")]


def _reachable(env: Mapping[str, str]) -> tuple[Path, ...]:
    """Return the folders on PATH, and the files of certificates."""
    values = [value for name, value in env.items() if name == "PATH" or re.search("CERT|CA_BUNDLE", name)]
    return tuple(Path(entry) for value in values for entry in value.split(":") if entry.startswith("/"))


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
