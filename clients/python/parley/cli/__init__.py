"""`parley`, the command for people."""

import sys


def main() -> None:
    """Run the command that the arguments name."""
    # A hook runs after every turn, and importing click would double its time.
    if sys.argv[1:] == ["hook", "stop"]:
        from parley.hook import stop

        stop()
    elif sys.argv[1:] == ["hook", "verify"]:
        from parley.hook import verify

        verify()
    else:
        from parley.cli.root import parley

        parley(prog_name="parley")
