"""Replays the conformance kit's transcripts against today's daemon, and checks each message against its schema."""

import json
import subprocess
import sys

import pytest
from jsonschema import validate

import replay
from parley_protocol.versions import PROTOCOLS
from support.world import ROOT, SCRIPTS, write


def check_schema(value, name):
    validate(value, json.loads((ROOT / "schemas" / f"{name.removeprefix('$/')}.json").read_text("utf-8")))


def test_every_protocol_version_has_transcripts():
    assert {path.parent.name for path in replay.TRANSCRIPTS} == set(PROTOCOLS)


@pytest.mark.parametrize("path", replay.TRANSCRIPTS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_the_transcript_replays(world, path):
    write(world.home.config, (replay.HERE / "config.toml").read_text())
    raw = world.raw()
    requests = {}
    for direction, message in replay.replay(path, raw.send, raw.receive):
        if direction == ">":
            check_schema(message, "request")
            requests[message.get("id")] = message
        elif "method" in message:
            check_schema(message["params"], f"{message['method']}.params")
        elif "result" in message:
            request = requests[message["id"]]
            check_schema(message, "response")
            check_schema(request.get("params", {}), f"{request['method']}.params")
            check_schema(message["result"], f"{request['method']}.result")
        else:
            check_schema(message, "response")
            check_schema(message["error"]["data"], "error-data")


@pytest.mark.parametrize(("command", "code", "word"), [((), 0, "ok"), (("/bin/cat",), 1, "FAILED")])
def test_the_kit_passes_a_client_that_works_and_fails_one_that_does_not(world, command, code, word):
    env = world.env | {"PATH": str(SCRIPTS)}
    done = subprocess.run([sys.executable, replay.__file__, *command], env=env, capture_output=True, text=True)
    assert [line.split()[0] for line in done.stdout.splitlines()] == [word] * len(replay.TRANSCRIPTS), done
    assert done.returncode == code
