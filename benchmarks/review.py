""".venv/bin/python benchmarks/review.py: how a review's cost grows with its diff."""

import contextlib
import shutil

from harness import Figure, fresh_world, go_offline, medians, report

from support.repository import commit
from support.world import write

# It reports the first added line of each file, so the findings grow with the diff too.
REVIEWER = r"""#!/usr/bin/awk -f
BEGIN { printf "{\"findings\": [" }
/^\+\+\+ b\// { file = substr($2, 3); next }
/^\+/ && file {
    printf "%s{\"file\": \"%s\", \"severity\": \"low\", \"title\": \"A fault\", \"quote\": \"%s\"}",
        comma, file, substr($0, 2)
    comma = ","; file = ""
}
END { print "]}" }
"""


@contextlib.contextmanager
def change_of(files):
    """Make a repository with that many changed files, and yield a function that reviews them."""

    def sources(word):
        return {f"src/{n}.py": "".join(f"{word}_{line} = {n}\n" for line in range(60)) for n in range(files)}

    with fresh_world() as world:
        (world.bin / "git").symlink_to(shutil.which("git"))
        for name in ("ann", "bob"):
            write(world.bin / name, REVIEWER).chmod(0o755)
        world.configure("[agents.ann]\n[agents.bob]")
        commit(world.project, sources("old"))
        for name, text in sources("new").items():
            write(world.project / name, text)
        client = world.client()

        def review():
            result = client.review(agents=["ann", "bob"], cwd=world.project)
            assert sum(finding.verified for finding in result.findings) == files, result.message

        yield review


if __name__ == "__main__":
    go_offline()
    with change_of(1500) as large, change_of(150) as small:
        whole, tenth = medians(5, large, small)
    report([Figure("Ten times the diff", f"{whole:.2f} s", f"a tenth: {tenth:.2f} s", whole / tenth, "at most", 12)])
