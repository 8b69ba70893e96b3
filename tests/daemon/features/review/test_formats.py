"""A review for other programs: a pull request's comment, SARIF, and reviewdog's format."""

import json

from support.reviewers import INJECTION, review, reviewers

ZERO = {**INJECTION, "line": 6, "severity": "medium", "title": "Division by zero", "quote": "return 1 / 0"}


def test_what_a_reviewer_writes_stays_text_in_a_comment(world, git):
    detail = "@everyone see ![x](https://example.com/x.png) <!-- #12\n/merge\n```\n`a < b`"
    comment = world.parley(
        "review", reviewers(world, ann=[{**INJECTION, "detail": detail}]), "--format=markdown"
    ).stdout
    assert comment.startswith("<!-- parley review -->\n\n## Parley's review\n\n1 finding")
    assert (
        "@\u200beveryone see !\\[x\\](https:\u200b//example.com/x.png) \\<!-- \\#\u200b12\n\\/merge\n\\`\\`\\`\n`a < b`"
    ) in comment


def test_a_dismissed_finding_is_in_no_format(world, git):
    agents = reviewers(world, ann=[INJECTION, ZERO])
    first, second = review(world, agents)["findings"]
    world.parley("review", "--dismiss", first["id"])
    assert json.loads(world.parley("review", agents, "--format=rdjson").stdout) == {
        "source": {"name": "Parley"},
        "diagnostics": [
            {
                "message": "**\\[medium\\] Division by zero**",
                "location": {"path": "app.py", "range": {"start": {"line": 6}}},
                "severity": "WARNING",
                "code": {"value": second["id"]},
            }
        ],
    }
    sarif = world.parley("review", agents, "--format=sarif").stdout
    assert len(json.loads(sarif)["runs"][0]["results"]) == 1
    assert "primaryLocationLineHash" not in sarif
    assert "Shell injection" not in world.parley("review", agents, "--format=markdown").stdout
