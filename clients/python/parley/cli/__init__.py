"""`parley`, the command for people."""


def main() -> None:
    from parley.cli.root import parley

    parley(prog_name="parley")
