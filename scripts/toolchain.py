"""Installs what a checkout needs, inside the checkout: `.venv` for Python, `.tools` for the AI CLIs.

Standard library only, since it runs before anything is installed.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
TOOLS = ROOT / ".tools"

AGENT_CLIS = {
    "@anthropic-ai/claude-code": "2.1.358",
    "@google/gemini-cli": "0.72.0",
    "@openai/codex": "0.177.3",
    "@qwen-code/qwen-code": "0.24.4",
    "opencode-ai": "1.19.5",
    "@github/copilot": "1.0.102",
}
SRT = "@anthropic-ai/sandbox-runtime@0.0.84"
SANDBOX_PROGRAMS = {"bwrap": "bubblewrap=0.11.1", "socat": "socat", "rg": "ripgrep"}  # srt needs all three
PEER = "other-agents-mcp==0.0.8"
NPM_FLAGS = ("--no-save", "--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error")
NODE_MAJOR = 22  # the oldest that qwen accepts


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def install_python(extra: str) -> Path:
    """Install the project with `extra` into `.venv`, and return its `bin` folder."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this is the message for older interpreters
        sys.exit("Parley needs Python 3.11 or newer.")
    bin_dir = VENV / "bin"
    stamp = VENV / f"installed-{extra}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not holds(stamp, wanted):
        say(f"Installing Parley [{extra}] into .venv ...")
        if not (bin_dir / "pip").exists():
            venv.create(VENV, with_pip=True)
        run([*pip_install(VENV), "--editable", f"{ROOT}[{extra}]"])
        stamp.write_text(wanted)
    return bin_dir


def install_agent_clis() -> None:
    """Install the pinned AI CLIs into `.tools/bin`, or say why their tests will be skipped."""
    stamp = TOOLS / "installed"
    packages = [f"{name}@{version}" for name, version in AGENT_CLIS.items()]
    if holds(stamp, " ".join(packages)):
        return
    npm = shutil.which("npm")
    node = _recent_node() if npm else None
    if npm is None or node is None:
        missing = f"Node {NODE_MAJOR}+ (or micromamba, to install it)" if npm else "npm"
        say(f"No {missing} here: the tests that run the real AI CLIs will be skipped.")
        return
    say("Installing the AI CLIs into .tools ...")
    run([npm, "install", "--prefix", str(TOOLS), *NPM_FLAGS, *packages])
    bin_dir = TOOLS / "bin"
    shutil.rmtree(bin_dir, ignore_errors=True)
    bin_dir.mkdir()
    for program in [node, *(TOOLS / "node_modules" / ".bin").iterdir()]:
        (bin_dir / program.name).symlink_to(program)
    stamp.write_text(" ".join(packages))


def install_sandboxes() -> None:
    """Install bubblewrap into `.tools/bubblewrap`, and srt into `.tools/srt`. Each is a folder to put on PATH."""
    stamp = TOOLS / "installed-sandboxes"
    wanted = " ".join((SRT, *SANDBOX_PROGRAMS.values()))
    npm = shutil.which("npm")
    if sys.platform != "linux" or npm is None or holds(stamp, wanted):
        return
    say("Installing the sandboxes into .tools ...")
    search = os.environ.get("PATH", os.defpath)
    if micromamba := shutil.which("micromamba"):
        run([micromamba, "create", "-qy", "-p", str(TOOLS / "conda"), "-c", "conda-forge", *SANDBOX_PROGRAMS.values()])
        search = str(TOOLS / "conda/bin")
    elif os.getuid() == 0 and shutil.which("apt-get"):
        run(["apt-get", "update", "-qq"])
        run(["apt-get", "install", "-qqy", *(package.partition("=")[0] for package in SANDBOX_PROGRAMS.values())])
    found = {name: path for name in SANDBOX_PROGRAMS if (path := shutil.which(name, path=search))}
    if found.keys() != SANDBOX_PROGRAMS.keys():
        say("No micromamba here, nor bubblewrap, socat and ripgrep: the tests of the sandbox will be skipped.")
        return
    run([npm, "install", "--prefix", str(TOOLS / "srt-package"), *NPM_FLAGS, SRT])
    for folder in (TOOLS / "bubblewrap", TOOLS / "srt"):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    (TOOLS / "bubblewrap/bwrap").symlink_to(found["bwrap"])
    # srt finds its own bubblewrap, so that a test can give Parley srt alone.
    helpers = shlex.quote(":".join(str(Path(path).parent) for path in (*found.values(), str(TOOLS / "bin/node"))))
    real = shlex.quote(str(TOOLS / "srt-package/node_modules/.bin/srt"))
    (TOOLS / "srt/srt").write_text(f'#!/bin/sh\nPATH="$PATH":{helpers} exec {real} "$@"\n')
    (TOOLS / "srt/srt").chmod(0o755)
    stamp.write_text(wanted)


def build_typescript() -> None:
    package = ROOT / "clients" / "typescript"
    stamp = package / "node_modules" / "installed"
    wanted = (package / "package.json").read_text("utf-8")
    if npm := shutil.which("npm"):
        if not holds(stamp, wanted):
            say("Installing the TypeScript client's tools ...")
            run([npm, "install", "--prefix", str(package), *NPM_FLAGS])
            stamp.write_text(wanted)
        run([npm, "run", "--silent", "--prefix", str(package), "build"])


def install_older_releases() -> None:
    """Install the releases that the compatibility tests run into `.tools/releases`, if the history is here."""
    import tomllib

    for release in tomllib.loads((ROOT / "tests/compat/releases.toml").read_text()).values():
        commit = release["commit"]
        target = TOOLS / "releases" / commit
        if target.exists():
            continue
        with tempfile.TemporaryDirectory() as folder:
            archive = f"{folder}/parleyd.tar"
            command = ["git", "-C", str(ROOT), "archive", "--prefix=parleyd/", "-o", archive, commit]
            if not shutil.which("git") or subprocess.run(command, capture_output=True, check=False).returncode:
                say(f"Commit {commit[:7]} is not here: the tests that run older releases will be skipped.")
                continue
            unfinished = target.with_suffix(".unfinished")  # so that an interrupted install is never taken for whole
            shutil.rmtree(unfinished, ignore_errors=True)
            run([*pip_install(VENV), "--no-deps", "--target", str(unfinished), archive])
            _build_older_typescript(archive, unfinished / "typescript")
            unfinished.rename(target)


def _build_older_typescript(archive: str, target: Path) -> None:
    """Compile a release's TypeScript client, if it has one, with today's tools."""
    tools = ROOT / "clients/typescript/node_modules"
    sources = Path(archive).with_name("sources")
    shutil.unpack_archive(archive, sources)
    if tools.exists() and (package := sources / "parleyd/clients/typescript").exists():
        shutil.copytree(package, target)
        (target / "node_modules").symlink_to(tools)
        run([str(tools / ".bin/tsc"), "--project", str(target)])


def install_peer() -> Path:
    """Install the tool that the benchmarks compare with into `.tools/peer`, and return its command."""
    command = TOOLS / "peer" / "bin" / "other-agents-mcp"
    if not command.exists():
        say(f"Installing {PEER} into .tools ...")
        venv.create(TOOLS / "peer", with_pip=True)
        run([*pip_install(TOOLS / "peer"), PEER])
    return command


def _recent_node() -> Path | None:
    own = TOOLS / "node" / "bin" / "node"
    for node in filter(None, (shutil.which("node"), shutil.which(own))):
        version = subprocess.run([node, "--version"], capture_output=True, text=True, check=True).stdout
        if int(version.lstrip("v").split(".")[0]) >= NODE_MAJOR:
            return Path(node).absolute()
    if micromamba := shutil.which("micromamba"):
        say("Installing Node from conda-forge into .tools ...")
        run([micromamba, "create", "-qy", "-p", str(TOOLS / "node"), "-c", "conda-forge", f"nodejs>={NODE_MAJOR}"])
        return own
    return None


def pip_install(environment: Path) -> list[str]:
    return [str(environment / "bin" / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]


def holds(stamp: Path, text: str) -> bool:
    return stamp.exists() and stamp.read_text() == text


def run(command: list[str], cwd: Path | None = None, env: dict[str, str] | None = None) -> None:
    if code := subprocess.run(command, cwd=cwd, env=env, stdout=sys.stderr, check=False).returncode:
        sys.exit(f"{Path(command[0]).name} failed with exit code {code}; its output is above.")
