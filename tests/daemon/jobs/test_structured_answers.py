"""Answers that must fit a schema, from an agent that has no feature for that."""

import json

import pytest

from parley_daemon.jobs.inputs.validating import read_answer
from support.world import write

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def test_the_value_is_in_data_everywhere_and_the_text_is_only_the_json(world):
    prompt = '!say Here: {"n": 1}, as asked.'
    answer = world.ask(prompt, schema=SCHEMA)
    assert answer.data == {"n": 1}
    assert answer.text == '{"n": 1}'
    assert world.client().job(answer.job_id).data == {"n": 1}
    assert world.client().ask_panel(prompt, agents=["fake"], schema=SCHEMA).responses["fake"].data == {"n": 1}
    assert world.bridge().tool("use_agent", cli_name="fake", message=prompt, schema=json.dumps(SCHEMA))["data"] == {
        "n": 1
    }
    shown = world.parley("ask", "-a", "fake", "--schema", write(world.root / "schema.json", SCHEMA), prompt).stdout
    assert json.loads(shown) == {"n": 1}


def test_there_is_one_retry_which_is_told_what_was_wrong_and_may_not_edit(world):
    cases = """*"not of type"*read) echo '{"n": 2}';; *) echo '{"n": "x"}';;"""
    script = f'#!/bin/sh\ncase "$(cat) $PARLEY_ACCESS" in {cases} esac'
    write(world.bin / "learner", script).chmod(0o755)
    world.configure("[agents.learner]")
    assert world.ask("count", "learner", schema=SCHEMA, access="write").data == {"n": 2}
    error = world.failure("!say no idea", schema=SCHEMA)
    assert error.error_type == "invalid_answer"
    assert error.partial_text == "no idea\n\nno idea"


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"$ref": "http://127.0.0.1:9/schema.json"}, "fetches nothing"),
        ({"properties": {"a": {"$ref": "file:///etc/passwd"}}}, "fetches nothing"),
        ({"$ref": "#"}, "without end"),
        ({"$ref": "#/$defs/none"}, "leads nowhere"),
        ({"type": "Object"}, "at $.type"),
    ],
)
def test_a_schema_that_cannot_be_used_is_refused_before_any_job(world, schema, words):
    assert words in world.failure("!say 1", schema=schema).message
    assert world.client().jobs().jobs == []


def test_a_pattern_that_would_run_for_ever_fails_its_job_and_keeps_the_text(world):
    error = world.failure(f'!say "{"a" * 60}!"', schema={"type": "string", "pattern": "^(a+)+$"})
    assert "took more than" in error.message
    assert "aaa" in error.partial_text


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('```json\n{"n": 1}\n```', '{"n": 1}'),
        ('Not {"n": 1} but {"n": 2}. See [1].', '{"n": 2}'),
        ('{"outer": {"n": 1}, "cut', None),
        ('{"n": 1, "m": NaN}', None),
        ('The form is {"n": 1}. My answer: {"n": "none"}', None),
    ],
)
def test_where_the_json_is_looked_for(text, found):
    assert read_answer(text, SCHEMA)[0] == found


def test_a_bracket_in_prose_is_no_answer():
    assert read_answer("The default x=[] is shared.", {"type": "array"})[0] is None
    assert read_answer("There may be a bug in `cache = {}`.", {"type": "object"})[0] is None
    assert read_answer("I found none:\n[]\n", {"type": "array"})[0] == "[]"
