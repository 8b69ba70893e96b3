import json
import shutil
import subprocess

import pytest
from jsonschema import Draft7Validator
from referencing import Registry
from referencing.jsonschema import DRAFT7

from support.real_clis import TOOLS
from support.world import ROOT, SCRIPTS

TYPESCRIPT = ROOT / "clients/typescript"


def run(world, *command):
    (world.bin / "git").symlink_to(shutil.which("git"))
    env = {**world.env, "PATH": f"{world.bin}:{SCRIPTS}"}
    done = subprocess.run(command, env=env, cwd=world.project, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.real_cli
@pytest.mark.parametrize("suite", ["client", "lsp"])
def test_the_typescript_packages_own_tests_pass(world, suite):
    assert "# fail 0" in run(
        world, TOOLS / "bin/node", "--test-reporter=tap", TYPESCRIPT / f"dist/test/{suite}.test.js"
    )


@pytest.mark.real_cli
def test_the_openrpc_document_is_valid_against_the_meta_schema(world):
    script = "console.log(JSON.stringify(require(process.argv[1]).openrpcDocument))"
    meta = json.loads(run(world, TOOLS / "bin/node", "-e", script, TYPESCRIPT / "node_modules/@open-rpc/meta-schema"))
    # Its schemas are draft 7, which it refers to under an address of its own.
    schemas = {**Draft7Validator.META_SCHEMA, "$id": "https://meta.json-schema.tools"}
    schemas["definitions"] = {
        **schemas["definitions"],
        "JSONSchemaObject": {"properties": {"$ref": {"type": "string"}}},
    }
    registry = Registry().with_resources(
        (f"https://meta.json-schema.tools{end}", DRAFT7.create_resource(schemas)) for end in ("", "/")
    )
    validator = Draft7Validator(meta, registry=registry)
    document = json.loads((ROOT / "schemas/openrpc.json").read_text())
    validator.validate(document)
    del document["methods"][0]["params"]
    assert not validator.is_valid(document)


@pytest.mark.skipif(not shutil.which("perl"), reason="needs Perl")
def test_the_perl_example_gets_an_answer(world):
    assert run(world, shutil.which("perl"), ROOT / "examples/ask.pl", "echo", "한글") == "한글\n"
