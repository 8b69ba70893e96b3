"""bubblewrap, on Linux and WSL: a policy becomes a list of mounts in new namespaces."""

import contextlib
import fnmatch
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from parley_daemon.system.sandbox import layers
from parley_daemon.system.sandbox.policy import Backend, Mount, Policy, StateFolder, Wrapping

PRIVATE = (Path("/tmp"), Path("/run"))
"""Each sandbox gets empty ones, since they hold the sockets of docker, systemd, tmux and their kind."""

_ISOLATION = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session")
# For looking up names and users, and where NixOS keeps its programs.
_NEEDED_FROM_RUN = ("/etc/resolv.conf", "/run/current-system", "/run/wrappers", "/run/opengl-driver")
_RESOLVERS = ("/run/systemd/resolve", "/run/nscd")
_COVER = ["--ro-bind", os.devnull]
_SHARED_MEMORY = Path("/dev/shm")
_MOST_LINKS = 40
_LAUNCHER = Path(__file__).with_name("mount_overlays.py")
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
        entries = sorted(self._entries(policy, folder), key=lambda entry: len(entry.path.parts))
        sockets = _existing(tuple(_bound_sockets()))
        entries += _socket_covers(sockets, entries, policy)
        layers.prepare(policy.mounts)
        layers.remove_planted_links(policy.mounts, [each.path for each in entries if each.arguments[0] != "--symlink"])
        for entry in entries:
            argv += entry.arguments
        if policy.writes_to_disk:
            argv += _read_only_in_memory(entries)
        if not policy.is_nested:  # there a CLI may have chosen a folder below
            argv += ["--chdir", str(policy.cwd)]
        files = {folder / "empty": ""} if any(str(folder / "empty") in each.arguments for each in entries) else {}
        argv = [*self._launcher(policy), *argv, "--"]
        covers = {place: Path(argv[place + 2]) for place in range(len(argv) - 2) if argv[place : place + 2] == _COVER}
        return Wrapping(argv, files, sockets={place: path for place, path in covers.items() if path in sockets})

    def _entries(self, policy: Policy, folder: Path) -> Iterator[_Entry]:
        """Yield the mounts that a policy needs. Of two for one path, the later wins."""
        yield from (_empty(path) for path in _existing(PRIVATE))
        if policy.writes_to_disk:
            for path in _existing((Path("/tmp"), _SHARED_MEMORY)):
                yield _Entry(path, ("--bind", str(policy.tmp), str(path)), shows_the_host=False)
        readable = _existing((*policy.readable, *map(Path, _RESOLVERS if policy.network else ())))
        yield from _routes((*map(Path, _NEEDED_FROM_RUN), *policy.reachable), readable)
        yield from (_bind(path, "--ro-bind-try") for path in (*readable, *_resolved(policy.expected)))
        yield from (self._mounted(mount) for mount in policy.mounts if mount.source == mount.target)
        for path in (*_existing(policy.writable), *_resolved((policy.tmp,))):
            yield _bind(path, "--dev-bind" if path.is_relative_to("/dev") else "--bind")
        for state in policy.state:
            yield from _state_mounts(state)
        for path in _existing(policy.hidden):
            if not any(_is_absent_from(mount, path) for mount in policy.mounts):
                yield _empty(path) if path.is_dir() else _covered(path, folder / "empty")
        yield from (self._mounted(mount) for mount in policy.mounts if mount.source != mount.target)

    def _mounted(self, mount: Mount) -> _Entry:
        source = str(mount.source)
        options: tuple[str, ...]
        if mount.upper is None:
            options = "--ro-bind-try" if mount.mode == "read" else "--bind", source
        elif self.overlays == "launcher":
            options = "--bind", str(layers.beside(mount.upper, "merged"))
        else:
            options = "--overlay-src", source, "--overlay", str(mount.upper), str(layers.beside(mount.upper, "work"))
        return _Entry(mount.target, (*options, str(mount.target)), shows_the_host=False)

    def _launcher(self, policy: Policy) -> list[str]:
        """Return the words that mount the policy's overlays before bubblewrap starts, unless it mounts them itself."""
        folders = [
            str(folder)
            for mount in policy.mounts
            if mount.upper and self.overlays == "launcher"
            for folder in (
                mount.source,
                mount.upper,
                *(layers.beside(mount.upper, each) for each in ("work", "merged")),
            )
        ]
        return [sys.executable, "-IS", str(_LAUNCHER), *folders, "--"] if folders else []


def _covers_parts_of_proc() -> bool:
    """Return whether the outer bubblewrap has mounted over parts of /proc.

    It does so where they could be written, which is for root under any name.
    """
    return os.getuid() == 0 or Path("/proc/sys").stat().st_uid == os.getuid()


def _existing(paths: tuple[Path, ...]) -> list[Path]:
    """Return the paths that exist, with their links resolved."""
    return _resolved(tuple(filter(os.path.exists, paths)))


def _resolved(paths: tuple[Path, ...]) -> list[Path]:
    """Return the paths with their links resolved, since nothing can be mounted on a link."""
    return list(dict.fromkeys(Path(os.path.realpath(path)) for path in paths))


def _bind(path: Path, option: str) -> _Entry:
    return _Entry(path, (option, str(path), str(path)))


def _empty(folder: Path) -> _Entry:
    return _Entry(folder, ("--tmpfs", str(folder)), shows_the_host=False)


def _covered(file: Path, cover: Path) -> _Entry:
    return _Entry(file, ("--ro-bind", str(cover), str(file)), shows_the_host=False)


def _read_only_in_memory(entries: list[_Entry]) -> list[str]:
    """Return the arguments that make each folder in memory read-only, once its mount points have been made."""
    topmost = {entry.path: entry.arguments[0] for entry in entries}
    folders = ["/dev", *(str(path) for path, option in topmost.items() if option == "--tmpfs")]
    return [word for folder in folders for word in ("--remount-ro", folder)]


def _routes(paths: tuple[Path, ...], shown: list[Path]) -> Iterator[_Entry]:
    """Yield what makes each path lead where it does outside: its links in /run, and its end if that is there too.

    Nothing beside them is shown. fnm, for one, puts a link on PATH that lies among the user's sockets.
    """
    routes = [_follow(path) for path in paths if os.path.exists(path)]  # noqa: PTH110
    ends = {end for _, end in routes if _is_deep_in_run(end)}
    yield from (_bind(end, "--ro-bind-try") for end in sorted(ends))
    for link in sorted({link for links, _ in routes for link in links}):
        if link.is_relative_to("/run") and not any(map(link.is_relative_to, (*ends, *shown))):
            yield _Entry(link, ("--symlink", str(link.readlink()), str(link)), shows_the_host=False)


def _is_deep_in_run(path: Path) -> bool:
    """Return whether the path lies in /run, and is not a whole folder of sockets such as /run/user/1000."""
    return path.is_relative_to("/run") and not re.fullmatch(r"/run(/user(/[^/]+)?)?", str(path))


def _follow(path: Path) -> tuple[list[Path], Path]:
    """Return each link that is met on the way to `path`, and the place where the way ends."""
    links: list[Path] = []
    place = Path("/")
    rest = list(path.parts)
    while rest and len(links) < _MOST_LINKS:
        step = Path(os.path.normpath(place / rest.pop(0)))
        if step.is_symlink():
            links.append(step)
            rest[:0] = step.readlink().parts
        else:
            place = step
    return links, place


def _is_absent_from(mount: Mount, path: Path) -> bool:
    """Return whether `path` lies in a copy that lacks it. Hiding it would create it there."""
    if mount.source == mount.target or mount.own_folder is None or not path.is_relative_to(mount.target):
        return False
    return not any((folder / path.relative_to(mount.target)).exists() for folder in (mount.source, mount.own_folder))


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


def _socket_covers(sockets: list[Path], entries: list[_Entry], policy: Policy) -> list[_Entry]:
    """Return a mount that covers each socket that would show, since a read-only mount does not stop `connect`.

    An overlay needs none: what it shows is not the socket that is listening.
    """
    covers = []
    for socket in sockets:
        if policy.keyring and _KEYRING_SOCKET.search(str(socket)):
            covers.append(_bind(socket, "--ro-bind-try"))
        elif socket.is_socket() and not str(socket).startswith(_RESOLVERS):
            around = [entry for entry in entries if socket.is_relative_to(entry.path)]
            places = [socket] if not around or around[-1].shows_the_host else []
            places += [
                mount.target / socket.relative_to(mount.source)
                for mount in policy.mounts
                if mount.mode == "read" and socket.is_relative_to(mount.source)
                if mount.target != mount.source or around[-1].path == mount.target
            ]
            covers += [_covered(place, Path(os.devnull)) for place in dict.fromkeys(places)]
    return covers


def _bound_sockets() -> set[Path]:
    with contextlib.suppress(OSError):
        rows = (line.split(maxsplit=7) for line in Path("/proc/net/unix").read_bytes().splitlines())
        return {Path(os.fsdecode(row[7])) for row in rows if len(row) == 8 and row[7].startswith(b"/")}
    return set()
