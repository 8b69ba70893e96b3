import json

from jsonschema import Draft202012Validator

from parley_protocol import schemas
from support.world import ROOT


def test_the_committed_schemas_are_what_the_declarations_generate():
    committed = {path.name: path.read_text("utf-8") for path in (ROOT / "schemas").glob("*.json")}
    assert committed == schemas.generate(), "run scripts/generate.py"


def test_each_is_a_valid_json_schema():
    for text in schemas.generate().values():
        Draft202012Validator.check_schema(json.loads(text))
