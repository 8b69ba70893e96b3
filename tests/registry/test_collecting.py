"""What is collected from a project in each mode, and when it is collected again."""

import json
import runpy

import pytest
from jsonschema import validate

from support.mail_project import FIND, FLAGS, SERVICE, tool
from support.world import ROOT, write


def test_the_context_has_what_templates_read_and_no_code_was_run(world, mail):
    hidden = {
        "find mail ": {
            "secret": {
                "type": "object",
                "targetParam": "raw",
                "value": None,
                "original_schema": {"properties": {"a": {"default": 1}}},
            }
        }
    }
    mail.define([FIND, tool("find_mail", {"name": "ping"}), tool("1", "send", "to", required=["to"])], hidden)
    done = world.parley("registry", "context", "--json", *FLAGS, "--default-class", "MailBox")
    context = json.loads(done.stdout)
    validate(context, json.loads((ROOT / "schemas/jinja-context.json").read_text()))
    find, ping, _ = context["tools"]
    assert [each["python_name"] for each in context["tools"]] == ["find_mail_2", "find_mail", "_1"]
    handler = {"class": "MailBox", "instance": "mail_box", "module": "box", "getter": "get_mail_box_instance"}
    assert find["handler"] == {**handler, "method": "find"}
    assert ping["handler"] == {**handler, "method": "ping"}
    assert find["params"]["top"].items() >= {"is_required": False, "has_default": True, "default_json": "25"}.items()
    assert (
        find["object_params"]["filter"].items()
        >= {"class_name": "Filter", "is_optional": True, "is_dict": False}.items()
    )
    assert find["call_params"] == {
        "where": {"value": "filter_params"},
        "top": {"value": "top"},
        "raw": {"value": "secret_params"},
    }
    assert find["internal_args"]["secret"]["value"] == {"a": 1}
    assert ping["internal_args"] == {}
    assert context["param_types"] == ["Filter"]
    assert context["modules"] == ["box"]
    assert done.stderr == "tools.py:2: warning: the name 'find mail ' starts or ends with white space\n"
    assert not (mail.folder / "mail/box.py.imported").exists()
    paths = {
        "tools": mail.folder / "tools.py",
        "scan_dir": mail.folder / "mail",
        "types": [mail.folder / "shapes.py"],
    }
    with pytest.warns(UserWarning, match="white space"):
        assert world.client().registry_context(server_name="mail", default_class="MailBox", **paths) == context


def test_a_models_schema_is_the_one_that_pydantic_gives(mail):
    def untitled(schema):
        return {k: untitled(v) for k, v in schema.items() if k != "title"} if isinstance(schema, dict) else schema

    real = runpy.run_path(str(mail.folder / "shapes.py"))["Filter"].model_json_schema()
    assert untitled(mail.collect()["context"]["models"]["shapes:Filter"]["schema"]) == untitled(real)


def test_every_form_of_definitions_is_read_or_refused_with_its_place(mail):
    one = json.dumps([{"name": "a", "description": 'say "hi"', "mcp_service": "ping"}], indent=1)
    for name, content in [("tools.json", one), ("tools.json", f'{{"MCP_TOOLS": {one},}} // ok')]:
        (mail.folder / name).write_bytes(content.encode("utf-16"))
        assert [each["description"] for each in mail.collect(name)["context"]["tools"]] == ['say "hi"']
    forms = {
        f'import json\nMCP_TOOLS = json.loads(r"""{one}""")': (1, ""),
        f'import json\nMCP_TOOLS = json.loads("""{one}""")': (
            0,
            "tools.py:5: error: the text in json.loads() is not JSON",
        ),
        'MCP_TOOLS = [{"name": "a" "b", "mcp_service": "ping",\n"annotations": {"readOnlyHint": true}}]': (
            1,
            "tools.py:2: warning: `true`",
        ),
        f"MCP_TOOLS = [{one[1:-1]},\nhelper()]": (1, "tools.py:8: error: the call of helper() cannot be followed"),
        f"MCP_TOOLS = {one}\nMCP_TOOLS.append(1)": (
            1,
            "tools.py:8: error: MCP_TOOLS is changed here; use the `runtime` mode",
        ),
        "MCP_TOOLS = [\n{'name': 'a', 'inputSchema': []}, 5]": (0, "tools.py:2: error: a tool must be an object"),
        "x = 1\nMCP_TOOLS = [": (0, "tools.py:2: error: '[' was never closed"),
    }
    for text, (count, said) in forms.items():
        mail.define(text)
        result = mail.collect()
        assert len(result["context"]["tools"]) == count
        assert "".join(result["said"])[: len(said) or None] == said


def test_runtime_follows_a_helper_and_hybrid_only_fills_gaps(mail):
    made = tool("made", "find", "since", where={"type": "object"})
    mail.define(f"import os\ndef make(): return {made!r}\nMCP_TOOLS = [make(), {FIND!r}]\nMCP_TOOLS[1]['name'] += ''")
    for mode in ("runtime", "hybrid"):
        result = mail.collect(mode=mode)
        first, second = result["context"]["tools"]
        assert first["params"]["since"]["default"] == 2
        assert first["object_params"]["where"]["class_name"] == "Filter"
        assert (second["handler"]["method"], len(result["said"])) == ("find", 1), result["said"]
    mail.define(f"MCP_TOOLS = [{tool('a', 'ping') | {'description': 'read'}!r}]\nMCP_TOOLS[0]['description'] = 'run'")
    result = mail.collect(mode="hybrid")
    assert result["context"]["tools"][0]["description"] == "read"
    assert "is 'read' in the source, but 'run' when imported" in result["said"][0]
    mail.define("while True: pass")
    assert "took more than 0.5 s" in mail.collect(mode="runtime", timeout=0.5)["said"][0]


def test_an_edit_is_seen_at_once_and_only_it_is_parsed_again(mail):
    def look():
        result = mail.collect()
        return result["parsed"], result["files"], result["context"]["tools"][0]["params"]["top"]["default"]

    assert [look(), look()] == [(5, 5, 25), (0, 5, 25)]
    write(mail.folder / "mail/box.py", SERVICE.replace("25", "26"))
    assert look() == (1, 5, 26)
    extra = write(mail.folder / "mail/extra.py", "")
    assert look() == (1, 6, 26)
    extra.unlink()
    assert look() == (0, 5, 26)
