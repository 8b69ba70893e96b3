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
    _check(page_name, rf"<!-- {name} -->\n(.*?)<!-- end -->", "".join(map(_line, lines)), write)


def check_row(page_name, name, row, cells, *, write):
    """Do as `check_table` for one row, so that a slow table's rows can be tests of their own.

    The table must have a line that starts with the row's name.
    """
    pattern = rf"<!-- {name} -->\n(?:\|[^\n]*\n)*?(\| {re.escape(row)} \|[^\n]*\n)"
    _check(page_name, pattern, _line([row, *cells]), write)


def _line(cells):
    return f"| {' | '.join(cells)} |\n"


def _check(page_name, pattern, wanted, write):
    """Compare the pattern's group in the page with `wanted`, or with `write` replace it."""
    with (ROOT / page_name).open("r+", encoding="utf-8") as page:
        fcntl.flock(page, fcntl.LOCK_EX)
        text = page.read()
        old = re.search(pattern, text, re.S)
        if not write:
            assert old[1] == wanted, f"{page_name} is stale: run this with --write-matrix"
            return
        page.seek(0)
        page.write(text[: old.start(1)] + wanted + text[old.end(1) :])
        page.truncate()
