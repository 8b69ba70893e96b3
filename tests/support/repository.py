"""Makes and inspects real git repositories for the tests to work on."""

import os
import shutil
import stat
import subprocess

from support.world import write

GIT = shutil.which("git")


def git(folder, *arguments, stdin=b"", check=True):
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always")
    env = {"HOME": "/nonexistent", "PATH": os.defpath, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run([GIT, *identity, "-C", folder, *arguments], input=stdin, env=env, capture_output=True)
    assert not (check and done.returncode), done.stderr
    return done.stdout.decode()


def commit(folder, files):
    """Write the files, commit the whole folder, and return the commit's id. A missing repository is made."""
    for name, text in files.items():
        write(folder / name, text)
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "a commit")
    return git(folder, "rev-parse", "HEAD").strip()


def state_of(folder):
    """Return the mode and content of every file, link and folder below `folder`, `.git` included."""
    state = {}
    for parent, folders, files in os.walk(folder):
        for path in (folder / parent / name for name in (*folders, *files)):
            mode = path.lstat().st_mode
            content = path.readlink() if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None
            state[str(path.relative_to(folder))] = mode, content
    return state


def files_of(folder):
    """Return `state_of` a checkout, without what is in its `.git`."""
    return {path: state for path, state in state_of(folder).items() if not path.startswith(".git/")}
