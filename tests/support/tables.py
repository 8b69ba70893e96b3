"""Checks or rewrites the tables in the docs that show the results of tests."""

import fcntl
import re

from support.world import ROOT


def check_table(page_name, name, corner, rows, *, write):
    """Compare the table after the comment `name` with `rows`, or with `write` replace it.

    This does not judge the results: the caller must first assert that they are the expected ones.
    """
    headings = [corner, *next(iter(rows.values()))]
    lines = [headings, ["---"] * len(headings), *([row, *cells.values()] for row, cells in rows.items())]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    with (ROOT / page_name).open("r+", encoding="utf-8") as page:
        fcntl.flock(page, fcntl.LOCK_EX)
        text = page.read()
        old = re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", text, re.S)
        if not write:
            assert old[1] == table, f"{page_name} is stale: run this with --write-matrix"
            return
        page.seek(0)
        page.write(text[: old.start(1)] + table + text[old.end(1) :])
        page.truncate()
