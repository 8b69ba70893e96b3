"""`srt`, from Anthropic's sandbox-runtime. It is the way on macOS, where it uses Seatbelt."""

import json
from collections.abc import Iterable
from pathlib import Path

from parley_daemon.system.sandbox.policy import Backend, Policy, Wrapping

_FILE_WATCHING = "com.apple.FSEvents"
_LONGEST_TMPDIR = 64  # it makes sockets there, whose paths must be short


class Srt(Backend):
    """The `srt` back end. It takes most of a second to start, and reaches the network only by domain."""

    name = "srt"
    program = "srt"
    suits_agents = False

    def wrap(self, policy: Policy, folder: Path) -> Wrapping:
        writable = (*policy.writable, policy.tmp)
        unhidden = [path for path in (*policy.readable, *writable) if any(map(path.is_relative_to, policy.hidden))]
        # srt would make a writable folder read-only along with the readable one that it is in.
        shown = [each for path in unhidden for each in (path.iterdir() if path == policy.tmp.parent else (path,))]
        settings: dict[str, object] = {
            "network": {
                "allowedDomains": list(policy.domains if policy.network else ()),
                "deniedDomains": [],
                # srt ignores the rest on Linux, where a command has a loopback of its own.
                "allowLocalBinding": self.has_own_loopback or policy.network,
                "allowLocalPorts": list(policy.ports),
                "allowUnixSockets": [*_names(policy.own_sockets), str(policy.tmp.resolve())],
                "allowMachLookup": [_FILE_WATCHING],
            },
            "allowPty": True,
            "filesystem": {
                "denyRead": _names(policy.hidden),
                "allowRead": [
                    *_names(path for path in shown if path not in policy.hidden),
                    *(str(path.resolve()) for path in (*policy.expected, policy.tmp)),
                ],
                "allowWrite": [*_names(policy.writable), str(policy.tmp.resolve())],
                "denyWrite": _names(path for path in policy.readable if any(map(path.is_relative_to, writable))),
            },
        }
        if not (policy.network and policy.domains):  # with a domain, srt would send a masked file's real text there
            settings["credentials"] = {"allowPlaintextInject": True, "files": _masks(policy)}
        path = folder / "srt.json"
        own_tmp = policy.tmp if len(bytes(policy.tmp)) <= _LONGEST_TMPDIR else "/tmp"
        own_variables = (f"PATH={self.search_path}", f"TMPDIR={own_tmp}")
        argv = ["/usr/bin/env", *own_variables, self.executable, "--settings", str(path), "--"]
        return Wrapping(argv, {path: json.dumps(settings)}, {"CLAUDE_CODE_TMPDIR": str(policy.tmp)})


def _masks(policy: Policy) -> list[dict[str, str]]:
    """Return the hidden files to cover with made-up text. On Linux they are unreadable, and yarn dies of that."""
    npm_settings = _names(path for path in policy.hidden if path.name == ".npmrc")
    return [{"path": name, "mode": "mask"} for name in npm_settings]


def _names(paths: Iterable[Path]) -> list[str]:
    return [str(path.resolve()) for path in paths if path.exists()]
