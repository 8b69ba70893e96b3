"""Evidence, cut to fit a result."""

import msgspec

from parley_mcp.tool import Json
from parley_protocol import codec
from parley_protocol.evidence import Evidence


def shortened(evidence: Evidence, room: int) -> Json:
    """Return the evidence with each list cut to an equal share of `room` bytes. The counts stay whole."""
    content: Json = msgspec.to_builtins(evidence)
    share = room // max(sum(map(bool, evidence.tests.values())), 1)
    for tests in content["tests"].values():
        while tests and len(codec.encode(tests)) > share:
            tests.pop()
    return content


def in_brief(evidence: Evidence, room: int) -> Json:
    """Return the evidence shortened, and without its empty lists, for a result that has several."""
    content = shortened(evidence, room)
    for field in ("tests", "counts"):
        content[field] = {name: value for name, value in content[field].items() if value}
    return content
