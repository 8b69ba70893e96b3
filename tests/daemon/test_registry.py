import json
import runpy
import shutil

import pytest
from jsonschema import validate

from parley import ParleyError
from support.generated_server import serve
from support.world import ROOT, write

SERVICE = """
from typing import TYPE_CHECKING, Optional
import deco as d
from deco import mcp_service as offered
from shapes import Filter as Where, Other
from .base import Base

open(__file__ + ".imported", "w").close()
LIMIT = 25

class MailBox(Base):
    @offered(tool_name="find mail ", server_name="mail")
    async def find(self, where: "Optional[Where]" = None, top=LIMIT, since=max(1, 2), *, raw: dict | None = None):
        return [type(where).__name__, top, since, raw]

    @d.mcp_service(tool_name="matches-nothing")
    def send(self, to: str, copies: list[Where] = (), **headers):
        print("noise")
        return [to, [type(each).__name__ for each in copies], headers]
"""
SHAPES = """
import enum
from typing import ClassVar, Dict, List, Literal, Optional, Union
from pydantic import BaseModel as Model, Field

class Colour(str, enum.Enum):
    RED = "red"
    BLUE = "blue"

class Other(Model):
    count: int = Field(..., ge=1, description="How many")

class Filter(Other):
    kinds: ClassVar[int] = 1
    sender: Optional[Union[str, List[str]]] = Field(None, alias="from")
    level: Literal["low", "high"] = "low"
    tags: List[str] = Field(default_factory=list, max_length=3)
    more: Dict[str, Other] = {}
    colour: Colour | None = None
"""
FIND = {
    "name": "find mail ",
    "inputSchema": {"properties": {"filter": {"type": "object", "targetParam": "where"}, "top": {}}},
}
FLAGS = ("--server-name", "mail", "--tools", "tools.py", "--scan-dir", "mail", "--types", "shapes.py")


def tool(name, method, *properties, required=(), **schemas):
    schema = {"properties": {**{key: {} for key in properties}, **schemas}, "required": list(required)}
    return {"name": name, "mcp_service": method, "inputSchema": schema}


class Project:
    def __init__(self, world):
        self.world = world
        self.folder = world.project
        self._client = world.client()
        write(self.folder / "mail/box.py", SERVICE)
        write(self.folder / "mail/base.py", "class Base:\n    def ping(self, text='pong'):\n        return text\n")
        write(self.folder / "shapes.py", SHAPES)
        shutil.copy(ROOT / "clients/python/parley/service.py", self.folder / "deco.py")
        self.define([FIND])

    def define(self, tools, hidden=None):
        text = tools if isinstance(tools, str) else "MCP_TOOLS: list = [\n" + "".join(f"{t!r},\n" for t in tools) + "]"
        write(self.folder / "tools.py", text)
        write(self.folder / "tool_internal_args.json", json.dumps(hidden or {}, indent=1))

    def collect(self, tools="tools.py", **options):
        paths = {
            "tools": str(self.folder / tools),
            "scan_dir": str(self.folder / "mail"),
            "types": [f"{self.folder}/shapes.py"],
        }
        result = self._client.call("registry.context", {"server_name": "mail", **paths, **options})
        result["said"] = [
            f"{d['file'].rpartition('/')[2]}:{d['line']}: {d['severity']}: {d['message']}"
            for d in result["diagnostics"]
            if not d["message"].endswith("but no tool")
        ]
        return result


@pytest.fixture
def project(world):
    return Project(world)


def test_the_example_becomes_a_server_whose_hidden_argument_cannot_be_overridden(world):
    shutil.copytree(ROOT / "examples/library", world.project, dirs_exist_ok=True)
    generate = ("registry", "generate", "--profile", "library", "-o", "out/server.py")
    world.parley(*generate, "--check", code=1)
    world.parley(*generate)
    world.parley(*generate, "--check")
    tools, answers = serve(
        world,
        world.project / "out/server.py",
        ("search_books", {"filter": {"author": "Shelley"}}),
        ("search_books", {"audience": {"shelves": ["staff"]}}),
        ("search_books", {"filter": {"years": {"first": "soon"}}}),
        ("lend_book", {"title": "A"}),
        ("lend_book", {"title": "B", "days": 3}),
        ("lend_book", {"days": 3}),
        ("late-fee", {}),
    )
    assert answers == ['["Frankenstein"]', "error", "error", '{"A": 14}', '{"A": 14, "B": 3}', "error", "0.20"]
    assert not any(word in json.dumps([each.input_schema for each in tools]) for word in ("audience", "targetParam"))
    assert str(world.root) not in (world.project / "out/server.py").read_text()


def test_the_context_has_what_templates_read_and_no_code_was_run(world, project):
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
    project.define([FIND, tool("find_mail", {"name": "ping"}), tool("1", "send", "to", required=["to"])], hidden)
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
    assert not (project.folder / "mail/box.py.imported").exists()
    paths = {
        "tools": project.folder / "tools.py",
        "scan_dir": project.folder / "mail",
        "types": [project.folder / "shapes.py"],
    }
    with pytest.warns(UserWarning, match="white space"):
        assert world.client().registry_context(server_name="mail", default_class="MailBox", **paths) == context


def test_a_models_schema_is_the_one_that_pydantic_gives(project):
    def untitled(schema):
        return {k: untitled(v) for k, v in schema.items() if k != "title"} if isinstance(schema, dict) else schema

    real = runpy.run_path(str(project.folder / "shapes.py"))["Filter"].model_json_schema()
    assert untitled(project.collect()["context"]["models"]["shapes:Filter"]["schema"]) == untitled(real)


def test_every_form_of_definitions_is_read_or_refused_with_its_place(project):
    one = json.dumps([{"name": "a", "description": 'say "hi"', "mcp_service": "ping"}], indent=1)
    for name, content in [("tools.json", one), ("tools.json", f'{{"MCP_TOOLS": {one},}} // ok')]:
        (project.folder / name).write_bytes(content.encode("utf-16"))
        assert [each["description"] for each in project.collect(name)["context"]["tools"]] == ['say "hi"']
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
        project.define(text)
        result = project.collect()
        assert len(result["context"]["tools"]) == count
        assert "".join(result["said"])[: len(said) or None] == said


def test_check_names_each_kind_of_drift_with_its_place(world, project):
    write(project.folder / "mail/broken.py", "\ndef (")
    tools = [
        tool("a", "fnid"),
        tool("b", "find", "tpo"),
        tool("c", "send"),
        tool("d", "find", where={"type": "object", "baseModel": "Other"}),
        tool("e", "find"),
        tool("a", "ping"),
        {"name": "send_mail"},
    ]
    project.define(tools, {"e": {"where": {"type": "object", "value": {"count": 0, "cont": 1}}}})
    lines = world.parley("registry", "check", *FLAGS, code=1).stdout.splitlines()
    expected = [
        "mail/broken.py:2: warning: invalid syntax",
        "tool_internal_args.json:3: tool 'e': the value of 'where' does not fit Filter: Additional properties",
        "tool_internal_args.json:3: tool 'e': the value of 'where' does not fit Filter: count: 0 is less",
        "tools.py:2: tool 'a': missing method: there is no method or function 'fnid'. Did you mean 'find'?",
        "tools.py:3: tool 'b': MailBox.find() takes no keyword 'tpo'. Did you mean 'top'?",
        "tools.py:4: tool 'c': nothing supplies the required parameter 'to'",
        "tools.py:5: tool 'd': the model of 'where' is Other, but the signature of MailBox.find() has Filter",
        "tools.py:7: duplicate tool name 'a'",
        "tools.py:8: tool 'send_mail': missing method",
    ]
    assert [line[: len(start)] for line, start in zip(lines, expected, strict=True)] == expected
    assert world.parley("registry", "generate", *FLAGS, code=1).stdout == ""


@pytest.mark.parametrize(("count", "fits"), [("3", True), ("0", False), ("three", False)])
def test_an_internal_number_may_be_typed_as_a_string(project, count, fits):
    project.define([tool("a", "find")], {"a": {"where": {"type": "object", "value": {"count": count}}}})
    assert any("does not fit" in line for line in project.collect()["said"]) != fits


def test_a_method_in_two_classes_is_never_guessed_but_a_handler_settles_it(project):
    write(project.folder / "mail/more.py", "class A:\n    def go(self): ...\nclass B:\n    def go(self): ...")
    project.define([tool("a", "go"), {**tool("b", "ping"), "handler": {"class": "B", "method": "go"}}])
    result = project.collect()
    assert [each["handler"]["class"] for each in result["context"]["tools"]] == [None, "B"]
    assert "'go' is in more:A, more:B" in result["said"][0]


def test_runtime_follows_a_helper_and_hybrid_only_fills_gaps(project):
    made = tool("made", "find", "since", where={"type": "object"})
    project.define(
        f"import os\ndef make(): return {made!r}\nMCP_TOOLS = [make(), {FIND!r}]\nMCP_TOOLS[1]['name'] += ''"
    )
    for mode in ("runtime", "hybrid"):
        result = project.collect(mode=mode)
        first, second = result["context"]["tools"]
        assert first["params"]["since"]["default"] == 2
        assert first["object_params"]["where"]["class_name"] == "Filter"
        assert (second["handler"]["method"], len(result["said"])) == ("find", 1), result["said"]
    project.define(
        f"MCP_TOOLS = [{tool('a', 'ping') | {'description': 'read'}!r}]\nMCP_TOOLS[0]['description'] = 'run'"
    )
    result = project.collect(mode="hybrid")
    assert result["context"]["tools"][0]["description"] == "read"
    assert "is 'read' in the source, but 'run' when imported" in result["said"][0]
    project.define("while True: pass")
    assert "took more than 0.5 s" in project.collect(mode="runtime", timeout=0.5)["said"][0]


def test_an_edit_is_seen_at_once_and_only_it_is_parsed_again(project):
    def look():
        result = project.collect()
        return result["parsed"], result["files"], result["context"]["tools"][0]["params"]["top"]["default"]

    assert [look(), look()] == [(5, 5, 25), (0, 5, 25)]
    write(project.folder / "mail/box.py", SERVICE.replace("25", "26"))
    assert look() == (1, 5, 26)
    extra = write(project.folder / "mail/extra.py", "")
    assert look() == (1, 6, 26)
    extra.unlink()
    assert look() == (0, 5, 26)


def test_hostile_text_stays_text_in_the_built_in_server(world, project):
    text = '"""\'\n{{ 7 * 7 }} \\ %s ' * 12
    hostile = tool(text, "send", to={"default": text}, copies={"type": "array"}, **{"from": {}, text: {}})
    project.define([{**hostile, "description": text}], {text: {"x-key": {"type": "string", "value": text}}})
    world.parley("registry", "generate", *FLAGS, "--server-name", text, "-o", "server.py")
    (listed,), (answer,) = serve(
        world, project.folder / "server.py", (text, {"from": 1, text: 2, "copies": [{"count": 1}]})
    )
    assert listed.name == text
    assert listed.description == text
    assert json.loads(answer) == [text, ["Filter"], {"from": 1, text: 2, "x-key": text}]


def test_a_users_template_is_strict_and_sandboxed_and_nobodys_file_is_overwritten(world, project):
    def generate(template, code=0):
        write(project.folder / "t.jinja", template)
        return world.parley("registry", "generate", *FLAGS, "--template", "t.jinja", "-o", "out.txt", code=code).stderr

    assert "t.jinja:2: UndefinedError: 'nope' is undefined" in generate("\n{{ nope }}", code=1)
    assert "SecurityError" in generate("{{ tools.__class__.__mro__ }}", code=1)
    generate("{{ server_name }}")
    generate("{{ tools[0].handler.class }}")
    assert (project.folder / "out.txt").read_text() == "MailBox"
    write(project.folder / "out.txt", "mine")
    assert "was not generated by Parley" in generate("{{ server_name }}", code=1)
    assert (project.folder / "out.txt").read_text() == "mine"


def test_the_mcp_tools_are_off_by_default_and_held_to_the_session(world, project):
    host = world.bridge()
    paths = {"server_name": "mail", "tools": "tools.py", "scan_dir": "mail"}
    assert "'registry'" in host.error("tools/call", {"name": "registry_check", "arguments": paths})["message"]
    world.configure('extra_tools = ["registry"]')
    assert host.tool("registry_check", **paths)["ok"]
    assert host.tool("registry_context", **paths)["context"]["modules"] == ["box"]
    assert host.tool("registry_generate", fails=True, output="server.py", **paths)["error_type"] == "forbidden"
    assert host.tool("registry_check", fails=True, **paths | {"scan_dir": ".."})["error_type"] == "forbidden"
    with pytest.raises(ParleyError, match="may not use"):
        world.client(max_access="read").registry_context(
            server_name="a", tools=project.folder / "tools.py", mode="runtime"
        )
