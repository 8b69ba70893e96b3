"""`parley`, the command for people."""

import sys


def main() -> None:
    """Run the command that the arguments name."""
    if sys.argv[1:] == ["hook", "stop"]:  # it runs after every turn, and importing click would double its time
        from parley.hook import stop

        stop()
    else:
        from parley.cli.root import parley

        parley(prog_name="parley")
