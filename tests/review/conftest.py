import shutil
import subprocess

import pytest

from support.reviewers import CODE
from support.world import write


@pytest.fixture
def git(world):
    """Runs git in a repository whose app.py has uncommitted changes."""

    def git(*arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        subprocess.run(command, cwd=world.project, env=world.env, check=True)

    (world.bin / "git").symlink_to(shutil.which("git"))
    git("init", "-b", "main")
    write(world.project / "app.py", "import os\n")
    git("add", ".")
    git("commit", "-m", "first")
    write(world.project / "app.py", CODE)
    return git
