"""Replays each version's transcripts against today's daemon.

A line starting with ">" is sent. One starting with "<" is what must come next; the daemon may have added
fields. "$name" takes the value found there for the rest of the transcript, and "..." stands for any value.
"""

import json
import re
from pathlib import Path

import pytest
from jsonschema import validate

from parley_protocol.versions import PROTOCOLS
from support.world import ROOT

GOLDEN = Path(__file__).with_name("golden")


def check_schema(value, name):
    validate(value, json.loads((ROOT / "schemas" / f"{name}.json").read_text("utf-8")))


def match(expected, actual, names):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{key} is missing from {actual}"
            match(value, actual[key], names)
    elif isinstance(expected, list):
        for pair in zip(expected, actual, strict=True):
            match(*pair, names)
    elif isinstance(expected, str) and expected.startswith("$") and expected[1:].isalpha():
        assert names.setdefault(expected, actual) == actual
    elif expected != "...":
        assert actual == expected


def test_every_protocol_version_has_transcripts():
    assert {path.parent.name for path in GOLDEN.glob("*/*.txt")} == set(PROTOCOLS)


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("*/*")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_the_transcript_replays(world, path):
    world.configure('[gemini]\ncli_command = "echo"')
    raw = world.raw()
    names = {}
    requests = {}
    for line in path.read_text("utf-8").splitlines():
        if line.startswith(">"):
            request = json.loads(re.sub(r"\$[a-z]+", lambda name: names[name[0]], line[1:]))
            check_schema(request, "request")
            requests[request.get("id")] = request
            raw.send(request)
        elif line.startswith("<"):
            message = raw.receive()
            match(json.loads(line[1:]), message, names)
            if "method" in message:
                check_schema(message["params"], f"{message['method'].removeprefix('$/')}.params")
                continue
            check_schema(message, "response")
            if "result" in message:
                request = requests[message["id"]]
                check_schema(request.get("params", {}), f"{request['method']}.params")
                check_schema(message["result"], f"{request['method']}.result")
        else:
            assert not line or line.startswith("#")
