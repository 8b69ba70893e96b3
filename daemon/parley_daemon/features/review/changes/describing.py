"""What the repository can tell about a change besides its diff: its purpose, and what a review of it leaves out."""

from parley_daemon.system.wording import counted
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.subject import Subject
from parley_protocol.codec import repair
from parley_protocol.reviews import ReviewParams

MOST_INTENT_CHARACTERS = 8000

_MOST_COMMITS = 30
_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "@{upstream}")


async def commit_messages(git: Git, subject: Subject) -> str:
    """Return the messages of the change's commits, the oldest first. It is "" for a change that has none."""
    options = ("--no-show-signature", "--no-merges", "--reverse", f"--max-count={_MOST_COMMITS}", "--format=%B")
    return repair(await git.line("log", *options, subject.commit or "HEAD", f"^{subject.base}", "--")).strip()


async def what_is_not_included(git: Git, request: ReviewParams, *, is_empty: bool) -> list[str]:
    """Return warnings about work that the user may have meant, too."""
    if request.base and not request.with_uncommitted:
        if await git.read("status", "--porcelain", "--ignore-submodules=dirty"):
            return ["Your uncommitted changes are left out. Add --with-uncommitted to review them too."]
    elif is_empty and await git.line("rev-parse", "--verify", "--quiet", "refs/stash"):
        return ["What you have stashed is left out. `git stash show -p | parley review` reviews it."]
    return []


async def advice_for_a_branch(git: Git) -> str:
    """Return how to review the commits that this branch has and the main one lacks, or "" if there are none."""
    for base in _USUAL_BASES:
        if count := int(await git.line("rev-list", "--count", f"{base}..HEAD", "--") or 0):
            name = repair(await git.line("rev-parse", "--abbrev-ref", base))
            commits = counted(count, "commit", "commits")
            return f"This branch has {commits} that {name} lacks. To review the branch, add `--base {name}`."
    return ""
