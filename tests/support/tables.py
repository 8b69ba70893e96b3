"""Tables in the docs that are the results of tests."""

import fcntl
import re

from support.world import ROOT


def check_table(page_name, name, corner, rows, *, write):
    """Compares the table after the comment `name` with `rows`, or with `write` replaces it."""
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
