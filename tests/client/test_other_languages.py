import itertools
import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from jsonschema import Draft7Validator, validate
from referencing import Registry
from referencing.jsonschema import DRAFT7

import go_types
from compat.releases import EARLIER, needs_history
from parley_protocol.errors import Code
from support.dashboard import build_dashboard
from support.real_clis import TOOLS
from support.world import ROOT, SCRIPTS, write

TYPESCRIPT = ROOT / "clients/typescript"
GENERIC_CALL = """
import type { Methods } from "parley-client";
export const send = <M extends keyof Methods>(method: M, params: Methods[M]["params"]) => parley.call(method, params);
export async function needsNoChecksForUndefined(): Promise<number> {
  const status: string = (await parley.job("last")).status;
  const { candidates } = await parley.delegate("task");
  const { gate_failures, findings } = await parley.review();
  return status.length + candidates.map((each) => each.files.length).length + gate_failures.length + findings.length;
}
"""


def run(world, *command, code=0):
    if not (world.bin / "git").exists():
        (world.bin / "git").symlink_to(shutil.which("git"))
    env = {**world.env, "PATH": f"{world.bin}:{SCRIPTS}"}
    done = subprocess.run(command, env=env, cwd=world.project, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


@pytest.mark.real_cli
@pytest.mark.parametrize("suite", ["client", "lsp"])
@pytest.mark.usefixtures("without_sandbox")
def test_the_typescript_packages_own_tests_pass(world, suite):
    assert "# fail 0" in run(
        world, TOOLS / "bin/node", "--test-reporter=tap", TYPESCRIPT / f"dist/test/{suite}.test.js"
    )


@pytest.mark.real_cli
def test_the_packed_client_compiles_and_runs_the_readmes_example_in_a_fresh_project(world):
    node = TOOLS / "bin/node"
    npm = (node, os.path.realpath(shutil.which("npm")), "--offline", "--ignore-scripts", "--no-audit")
    archive = run(world, *npm, "pack", TYPESCRIPT).split()[-1]
    write(world.project / "package.json", {"type": "module"})
    run(world, *npm, "install", f"./{archive}")
    example = re.search(r"```ts\n(.*?)```", (TYPESCRIPT / "README.md").read_text("utf-8"), re.S)[1]
    write(
        world.project / "answers.ts",
        example.replace('"gemini"', '"echo"') + 'await parley.call("ping");' + GENERIC_CALL,
    )
    slow = example.replace('"gemini"', '"fake"').replace("Why is this test flaky?", "!sleep 600")
    write(world.project / "times_out.ts", slow.replace("60_000", "500"))
    write(world.project / "wrong.ts", example + 'await parley.call("jobs.get");')
    tsc = (
        node,
        TYPESCRIPT / "node_modules/typescript/bin/tsc",
        "--strict",
        "--module",
        "nodenext",
        "--target",
        "es2022",
    )
    run(world, *tsc, "answers.ts", "times_out.ts")
    assert run(world, node, "answers.js") == "Why is this test flaky?\n"
    run(world, node, "times_out.js", code=1)
    assert "wrong.ts(" in run(world, *tsc, "--noEmit", "wrong.ts", code=2)


@pytest.mark.real_cli
def test_the_go_types_are_what_quicktype_generates_and_each_is_there_once(tmp_path):
    go_types.write(tmp_path)
    source = (tmp_path / "parley.go").read_text()
    assert source == (go_types.DASHBOARD / "parley.go").read_text(), "run scripts/generate.py"
    assert source.count('`json:"input_tokens"`') == 3  # in Usage, AgentUsage and DayUsage
    assert len(re.findall(r"^type \w*Job struct", source, re.M)) == 1


@pytest.mark.toolchain
def test_the_go_dashboard_shows_each_end_once_through_a_crash_and_a_stop(world):
    program = build_dashboard(world.root)
    world.start()
    dashboard = world.popen(program, stdout=subprocess.PIPE, text=True)
    assert dashboard.stdout.readline().split() == ["Job", "Kind", "Agent", "Status", "Doing"]
    expected = []
    for number in (signal.SIGKILL, signal.SIGTERM):
        expected.append((world.begin("!wait 600", "demo"), "interrupted"))
        world.signal(number)
    expected.append((world.ask("hi", "demo").job_id, "completed"))
    rows = (line.split("\t") for line in dashboard.stdout)
    ends = ((row[1], row[4]) for row in rows if row[4] not in ("queued", "running"))
    assert list(itertools.islice(ends, 3)) == expected


def test_the_typescript_client_knows_every_error_type():
    source = (TYPESCRIPT / "src/errors.ts").read_text("utf-8")
    listed = re.findall(r'"(\w+)"', source.partition("as const")[0])
    assert listed == [code.name.lower() for code in sorted(Code) if code >= 1000]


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


@pytest.mark.real_cli
@needs_history
def test_the_typescript_client_fills_in_what_an_older_daemon_does_not_send(world):
    EARLIER["0.6.0"].start_daemon(world)
    program = f"""
        import {{ Client }} from "{TYPESCRIPT}/dist/src/index.js";
        const parley = new Client({{ daemon: false }});
        await parley.ask("hi", {{ agent: "echo" }});
        const refusal = await parley.start("hi", {{ agent: "echo", labels: {{ a: "b" }} }}).catch((error) => error);
        console.log(JSON.stringify([await parley.jobs(), refusal.message]));
    """
    jobs, refusal = json.loads(run(world, TOOLS / "bin/node", write(world.root / "old.mjs", program)))
    validate(jobs, json.loads((ROOT / "schemas/jobs.list.result.json").read_text()))
    assert len(jobs["jobs"]) == 1
    assert refusal == "This daemon has no labels or idempotency keys."
