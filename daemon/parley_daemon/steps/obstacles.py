"""Tells, from a check's output, what stood in its way: a missing program, or the sandbox."""

import re
from collections.abc import Sequence

from parley_common.config import CommandsConfig
from parley_daemon.system.wording import some_of
from parley_protocol.delegation import Check

_SHELL_COULD_NOT_RUN = (126, 127)
_NO_SUCH_COMMAND = re.compile(
    r"^\S*python[\d.]*: (No module named|can't open file)|Missing script: |error Command \".*\" not found"
    r"|ERR_PNPM_(NO_SCRIPT|RECURSIVE_EXEC_FIRST_FAIL)|No rule to make target '[^']*'\.  Stop|^error: Failed to spawn: "
    r"|^Command not found: |^error: no such command: |^go \w+: unknown command|^make: \*\*\* .* Error 127$",
    re.M,
)
_NO_NETWORK = re.compile(
    r"Temporary failure in name resolution|Could not resolve host|Name or service not known|Network is unreachable"
    r"|EAI_AGAIN|ENOTFOUND|ENETUNREACH|dial (tcp|udp)[ :].*lookup|Network connectivity is disabled|dns error",
    re.I,
)
_REFUSED = re.compile(
    r"^.*(Connection refused|ECONNREFUSED|Connect call failed|Couldn't connect to server).*$", re.I | re.M
)
_CANNOT_LISTEN = re.compile(
    r"(listen|connect) EPERM|\b(bind|listen|connect)\b.*(\n.*){0,2}Operation not permitted", re.I
)
_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|::1\]?)(?::|', |\"?\)?,? port[ =])(\d{2,5})")
_READ_ONLY = re.compile(r"^.*(Read-only file system|EROFS).*$", re.I | re.M)
_PATH = re.compile(r"(?<![\w.])/[\w.@+-]+(?:/[\w.@+-]+)+")
_MISSING = re.compile(r"^.*(No such file|ENOENT|not found|not exist|cannot find|No module named).*$", re.I | re.M)
_BUSY = re.compile(r"Device or resource busy|EBUSY")


def finds_no_command(check: Check) -> bool:
    """Return whether a check has failed because the program, script or target that it names is not there."""
    is_missing = check.exit_code in _SHELL_COULD_NOT_RUN or _NO_SUCH_COMMAND.search(check.output) is not None
    return bool(check.exit_code) and is_missing


def lacks_the_network(output: str) -> bool:
    return _NO_NETWORK.search(output) is not None


def sandbox_hints(output: str, commands: CommandsConfig, shared: Sequence[str]) -> list[str]:
    """Return each sign, in a failed check's output, that the sandbox is to blame, with the setting that cures it.

    `shared` are the folders that are mounted in the copy.
    """
    hints = []
    if not commands.network and lacks_the_network(output):
        hints.append(
            "It seems to need the network, which the sandbox withholds. In this project's table in config.toml, "
            "set `setup` if it only installs packages, and else `network = true`."
        )
    if refused := [match[0] for match in _REFUSED.finditer(output)]:
        ports = sorted({int(port) for port in _PORT.findall(output if len(refused) < 2 else "\n".join(refused))})
        if not commands.network and (not ports or set(ports) - set(commands.ports)):
            wanted = ", ".join(map(str, sorted({*ports, *commands.ports}))) if ports else "PORT"
            hints.append(
                "A connection was refused, and the sandbox has a loopback of its own. To reach a server of yours, "
                f"set `ports = [{wanted}]` in this project's table in config.toml."
            )
    if not commands.network and _CANNOT_LISTEN.search(output):
        hints.append(
            "It could not listen on a port or connect to one, which this sandbox refuses. In this project's table in "
            "config.toml, set `ports` to reach a server of yours, or `network = true` for a test's own server."
        )
    if line := _READ_ONLY.search(output):
        paths = _PATH.findall(line[0])  # the first may be the program's own
        hints.append(
            f"It could not write {paths[-1] if paths else 'a file'}, which the sandbox keeps read-only. "
            "To allow that, add its folder to `writable` in this project's table in config.toml."
        )
    if _BUSY.search(output) and (mounted := [path for path in shared if path.rpartition("/")[2] in output]):
        hints.append(
            f"{some_of(mounted)} is too large to copy, so it is mounted. A check can empty it, but not remove it."
        )
    return hints


def left_out_hints(output: str, left_out: Sequence[str]) -> list[str]:
    """Return a hint if the output says that a file is missing, and that is an ignored one which copies do not get."""
    complaints = "\n".join(match[0] for match in _MISSING.finditer(output))
    names = set(re.findall(r"[\w.-]*\w", complaints))
    missed = [path for path in left_out if path.rpartition("/")[2] in names]
    hint = (
        f"It seems to need {some_of(missed)}, which git ignores, so the copy lacks it. "
        "Add it to `workspace_include` in this project's table in config.toml."
    )
    return [hint] if missed else []
