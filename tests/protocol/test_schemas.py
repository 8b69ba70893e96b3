import copy
import json
from typing import get_args

import pytest
from jsonschema import Draft202012Validator
from semver import Version

import freezing
import generate
import schema_files
from parley_protocol.errors import Code, Refusal

TODAY = freezing.read_schemas(generate.SCHEMAS)


def frozen(path):
    return set(path.read_text("utf-8").splitlines())


def test_the_committed_files_are_what_the_declarations_generate():
    files = generate.generated()
    assert [path.name for path, text in files.items() if path.read_text("utf-8") != text] == [], (
        "run scripts/generate.py"
    )
    assert set(generate.SCHEMAS.glob("*.json")) <= files.keys()


def test_each_is_a_valid_json_schema():
    for text in schema_files.generate().values():
        Draft202012Validator.check_schema(json.loads(text))


def test_rpc_discover_needs_no_handshake_and_gives_the_committed_document(world):
    document = world.raw().result("rpc.discover")
    assert document == TODAY["openrpc"]
    described = {method["name"]: (method["x-capability"], method["x-since"]) for method in document["methods"]}
    assert described["agents.add"] == ("agents", "1.2.0")
    assert described["ping"] == (None, "1.0.0")


@pytest.mark.parametrize(("part", "version"), freezing.CURRENT.items())
def test_nothing_changes_without_a_new_version_and_nothing_breaks_an_old_one(part, version):
    today = freezing.facts_of(part, TODAY)
    assert today == frozen(generate.FROZEN / f"{part}-{version}.txt"), f"raise the version of {part}"
    for path in generate.FROZEN.glob(f"{part}-{Version.parse(version).major}.*"):
        assert freezing.breaks(frozen(path), today) == []


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        (lambda params: params["properties"].pop("model"), True),
        (lambda params: params["required"].append("agent"), True),
        (lambda params: params["properties"]["prompt"].update(maxLength=5), True),
        (lambda params: params["properties"]["access"].update(default="write"), True),
        (lambda params: params["properties"].update(colour={"type": "string", "maxLength": 5}), False),
    ],
)
def test_the_check_tells_a_break_from_an_addition(change, broken):
    changed = copy.deepcopy(TODAY)
    change(changed["agents.run.params"]["$defs"]["RunParams"])
    before = freezing.facts_of("agents", TODAY)
    after = freezing.facts_of("agents", changed)
    assert before != after
    assert bool(freezing.breaks(before, after)) == broken


@pytest.mark.parametrize("method", TODAY["openrpc"]["methods"], ids=lambda method: method["name"])
def test_each_method_has_its_errors_and_an_example_that_fits_its_schemas(method):
    (example,) = method["examples"]
    params = {each["name"]: each["value"] for each in example["params"]}
    name = method["name"].removeprefix("$/")
    Draft202012Validator(TODAY[f"{name}.params"]).validate(params)
    Draft202012Validator(TODAY[f"{name}.result"]).validate(example["result"]["value"])
    assert "#/components/errors/invalid_params" in [each["$ref"] for each in method["errors"]]


def test_every_type_of_error_has_a_meaning():
    types = {*(code.name.lower() for code in Code), *get_args(Refusal)}
    assert TODAY["openrpc"]["x-error-types"].keys() == types


def test_what_is_always_sent_is_required_and_what_may_be_left_out_is_not():
    types = TODAY["bundle"]["definitions"]
    for name, field in (("Job", "status"), ("Delegation", "candidates"), ("Review", "gate_failures")):
        assert field in types[name]["required"]
    assert "target" not in types["Event"]["required"]
    assert types["RunParams"]["required"] == ["prompt"]
