"""bubblewrap, on Linux and WSL: a policy becomes a list of mounts in new namespaces."""

import contextlib
import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from parley_daemon.system.sandbox.policy import Backend, Mount, Policy, StateFolder, Wrapping

PRIVATE = (Path("/tmp"), Path("/run"))
"""Each sandbox gets empty ones, since they hold the sockets of docker, systemd, tmux and their kind."""

_ISOLATION = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session")
# For looking up names and users, and where NixOS keeps its programs.
_NEEDED_FROM_RUN = ("/etc/resolv.conf", "/run/current-system", "/run/wrappers", "/run/opengl-driver")
_RESOLVERS = ("/run/systemd/resolve", "/run/nscd")
_KEYRING_SOCKET = re.compile(r"/bus$|/dbus-|/keyring/|/S\.gpg-agent$|1password|/op-daemon")


class _Entry(NamedTuple):
    path: Path
    arguments: tuple[str, ...]
    shows_the_host: bool = True


class Bubblewrap(Backend):
    """The bubblewrap back end. It starts in a few milliseconds, and needs user namespaces."""

    name = "bubblewrap"
    program = "bwrap"
    suits_agents = True
    can_mount = True

    def wrap(self, policy: Policy, folder: Path) -> Wrapping:
        argv = [self.executable, *_ISOLATION, "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev"]
        if os.getuid() == 0 and policy.holds_sandboxes:
            argv += ["--cap-add", "CAP_SETFCAP"]  # to map root in a further user namespace
        if not (policy.is_nested and _covers_parts_of_proc()):  # then the kernel refuses a second one
            argv += ["--proc", "/proc"]
        if not policy.network:
            argv.append("--unshare-net")
        mounts = sorted(self._mounts(policy), key=lambda mount: len(mount.path.parts))
        for mount in (*mounts, *_socket_mounts(mounts, policy)):
            argv += mount.arguments
        if not policy.is_nested:  # there a CLI may have chosen a folder below
            argv += ["--chdir", str(policy.cwd)]
        return Wrapping([*argv, "--"])

    def _mounts(self, policy: Policy) -> Iterator[_Entry]:
        """Yield the mounts that a policy needs. Of two for one path, the later wins."""
        yield from (_empty(path) for path in _existing(PRIVATE))
        needed = [Path(path) for path in (*_NEEDED_FROM_RUN, *(_RESOLVERS if policy.network else ()))]
        yield from (_bind(path, "--ro-bind-try") for path in _existing((*needed, *policy.readable)))
        yield from (_bind(path, "--bind") for path in _existing((*policy.writable, policy.tmp)))
        for path in _existing(policy.caches if self.has_overlays else ()):
            yield _Entry(path, ("--overlay-src", str(path), "--tmp-overlay", str(path)))
        for state in policy.state:
            yield from _state_mounts(state)
        for path in _existing(policy.hidden):
            if not any(_is_absent_from(mount, path) for mount in policy.mounts):
                yield _empty(path) if path.is_dir() else _masked(path)
        yield from map(_mounted, policy.mounts)


def _covers_parts_of_proc() -> bool:
    """Return whether the outer bubblewrap has mounted over parts of /proc.

    It does so where they could be written, which is for root under any name.
    """
    return os.getuid() == 0 or Path("/proc/sys").stat().st_uid == os.getuid()


def _existing(paths: tuple[Path, ...]) -> list[Path]:
    """Return the paths that exist, with their links resolved, since nothing can be mounted on a link."""
    return list(dict.fromkeys(Path(os.path.realpath(path)) for path in paths if os.path.exists(path)))  # noqa: PTH110


def _bind(path: Path, option: str) -> _Entry:
    return _Entry(path, (option, str(path), str(path)))


def _empty(folder: Path) -> _Entry:
    return _Entry(folder, ("--tmpfs", str(folder)), shows_the_host=False)


def _masked(file: Path) -> _Entry:
    return _Entry(file, ("--ro-bind", os.devnull, str(file)), shows_the_host=False)


def _mounted(mount: Mount) -> _Entry:
    source = str(mount.source)
    options = {
        "read": ("--ro-bind", source),
        "write": ("--bind", source),
        "overlay": ("--overlay-src", source, "--tmp-overlay"),
        "empty": ("--tmpfs",),
    }
    return _Entry(mount.target, (*options[mount.mode], str(mount.target)), shows_the_host=False)


def _is_absent_from(mount: Mount, path: Path) -> bool:
    """Return whether `path` lies in a writable mount whose source lacks it. Hiding it would create it there."""
    is_below = mount.mode == "write" and path.is_relative_to(mount.target)
    return is_below and not (mount.source / path.relative_to(mount.target)).exists()


def _state_mounts(state: StateFolder) -> Iterator[_Entry]:
    """Yield the mounts that let a program keep its sessions in its folder, but not change its settings.

    A read-only mount on a settings file would not stop a new file beside it. So the folder is replaced by an empty one,
    unless it is shared, and its entries are mounted in that one by one.
    """
    folder = Path(os.path.realpath(state.path))
    try:
        for name in state.kept:
            if name.endswith("/"):
                (folder / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        entries = sorted(folder.iterdir())
    except OSError:
        return
    yield _bind(folder, "--bind") if state.is_shared else _empty(folder)
    kept = {name.removesuffix("/") for name in state.kept}
    for entry in entries:
        is_fresh = any(fnmatch.fnmatch(entry.name, pattern) for pattern in state.fresh)
        if is_fresh or (state.is_shared and entry.name in kept):
            continue
        if entry.is_symlink() and not state.is_shared:
            yield _Entry(entry, ("--symlink", str(entry.readlink()), str(entry)))
        yield from (_bind(path, "--bind" if entry.name in kept else "--ro-bind-try") for path in _existing((entry,)))


def _socket_mounts(mounts: list[_Entry], policy: Policy) -> Iterator[_Entry]:
    """Yield a mount that covers each socket that would show, since a read-only mount does not stop `connect`."""
    for socket in _existing(tuple(_bound_sockets())):
        around = [mount for mount in mounts if socket.is_relative_to(mount.path)]
        if policy.keyring and _KEYRING_SOCKET.search(str(socket)):
            yield _bind(socket, "--ro-bind-try")
        elif (
            (not around or around[-1].shows_the_host) and not str(socket).startswith(_RESOLVERS) and socket.is_socket()
        ):
            yield _masked(socket)


def _bound_sockets() -> set[Path]:
    with contextlib.suppress(OSError):
        rows = (line.split(maxsplit=7) for line in Path("/proc/net/unix").read_bytes().splitlines())
        return {Path(os.fsdecode(row[7])) for row in rows if len(row) == 8 and row[7].startswith(b"/")}
    return set()
