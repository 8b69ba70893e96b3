"""Installs the toolchains of users' projects into `.tools/toolchains`, for the tests that are marked `toolchain`.

Those tests have no network, so the packages that their projects depend on are downloaded here too.

| In `.tools/toolchains` | What it holds |
|---|---|
| `bin`, `conda/bin` | The programs. Both go on PATH. |
| `bubblewrap-0.8` | Debian 12's bubblewrap, as a folder to put on PATH |
| `wheels` | What the Python projects install |
| `npm`, `yarn`, `pnpm` | An installed `project` for each, and the `home` that has its caches |
"""

import json
import os
import shutil
import sys
import tempfile
import venv
from pathlib import Path

from toolchain import NPM_FLAGS, TOOLS, holds, pip_install, run, say

FOLDER = TOOLS.resolve() / "toolchains"

CONDA_PACKAGES = (
    "ccache=4.14",
    "cmake=4.4.4",
    "gcc=15",
    "go-nocgo=1.26.3",
    "libfuse=3.10.4",
    "make=4.4.1",
    "nodejs=26.10.0",
    "redis-server=8.8.0",
    "rust=1.96.0",
)
PYTHON_PROGRAMS = {"uv": "0.13.15", "poetry": "2.5.3", "tox": "4.71.1"}
NODE_PROGRAMS = {"pnpm": "12.31.0", "yarn": "1.22.22"}
OLD_BUBBLEWRAP = "bubblewrap=0.8.0-*"
# pytest needs colorama only on Windows, but uv and Poetry lock it everywhere.
WHEELS = ("colorama==0.4.6", "editables==0.6", "hatchling==1.33.0", "pytest==9.2.0")
TEST_RUNNERS = {"npm": {"mocha": "12.0.3"}, "yarn": {"jest": "30.5.2"}, "pnpm": {"vitest": "5.1.2"}}


def install() -> None:
    """Install all of it, unless these versions are there already. Exit if this machine lacks an installer."""
    stamp = FOLDER / "installed"
    wanted = json.dumps([CONDA_PACKAGES, PYTHON_PROGRAMS, NODE_PROGRAMS, OLD_BUBBLEWRAP, WHEELS, TEST_RUNNERS])
    if holds(stamp, wanted):
        return
    if missing := [name for name in ("micromamba", "apt-get", "dpkg-deb") if not shutil.which(name)]:
        sys.exit(f"Installing the toolchains takes Debian 12 and micromamba. Not found: {', '.join(missing)}.")
    say("Installing the toolchains into .tools ...")
    shutil.rmtree(FOLDER, ignore_errors=True)
    (FOLDER / "bin").mkdir(parents=True)
    run(["micromamba", "create", "-qy", "-p", str(FOLDER / "conda"), "-c", "conda-forge", *CONDA_PACKAGES])
    _unpack_old_bubblewrap()
    _install_python_tools()
    _install_node_tools()
    stamp.write_text(wanted)


def _unpack_old_bubblewrap() -> None:
    """Unpack Debian's package. apt gets lists of its own, so this needs no root and leaves the system alone."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lists/partial").mkdir(parents=True)
        apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={folder / 'lists'}", "-o", f"Dir::Cache={folder}"]
        run([*apt, "update"])
        run([*apt, "download", OLD_BUBBLEWRAP], cwd=folder)
        run(["dpkg-deb", "--extract", str(next(folder.glob("*.deb"))), str(folder / "unpacked")])
        (FOLDER / "bubblewrap-0.8").mkdir()
        shutil.copy(folder / "unpacked/usr/bin/bwrap", FOLDER / "bubblewrap-0.8")


def _install_python_tools() -> None:
    environment = FOLDER / "python"
    venv.create(environment, with_pip=True, symlinks=True)
    run([*pip_install(environment), *(f"{name}=={version}" for name, version in PYTHON_PROGRAMS.items())])
    for name in PYTHON_PROGRAMS:
        (FOLDER / "bin" / name).symlink_to(environment / "bin" / name)
    for name in ("python", "python3"):
        (FOLDER / "bin" / name).symlink_to(Path(sys.executable).resolve())
    run([str(environment / "bin/pip"), "download", "--quiet", "--dest", str(FOLDER / "wheels"), *WHEELS])


def _install_node_tools() -> None:
    env = os.environ | {"PATH": os.pathsep.join((str(FOLDER / "bin"), str(FOLDER / "conda/bin"), os.defpath))}
    packages = [f"{name}@{version}" for name, version in NODE_PROGRAMS.items()]
    run(["npm", "install", "--prefix", str(FOLDER / "node"), *NPM_FLAGS, *packages], env=env)
    for name in NODE_PROGRAMS:
        (FOLDER / "bin" / name).symlink_to(FOLDER / "node/node_modules/.bin" / name)
    for manager, dependencies in TEST_RUNNERS.items():
        project = FOLDER / manager / "project"
        home = FOLDER / manager / "home"
        project.mkdir(parents=True)
        home.mkdir()
        manifest = {"name": "calc", "version": "1.0.0", "private": True, "devDependencies": dependencies}
        (project / "package.json").write_text(json.dumps(manifest))
        caches = {"XDG_CACHE_HOME": str(home / ".cache"), "XDG_DATA_HOME": str(home / ".local/share")}
        run([manager, "install", "--silent"], cwd=project, env=env | caches)
