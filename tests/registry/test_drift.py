"""Differences between definitions and code that would otherwise lose or expose data in silence."""

import json

import pytest

from parley import ParleyError
from support.registry_projects import OBJECT, call_generated, lay_out, said, tool
from support.world import write

SERVICES = """
from dataclasses import dataclass
from pydantic.alias_generators import to_camel
Sender = Annotated[Optional[str], Field(alias="from")]
Json = Union[str, None, List["Json"]]
class Inner(BaseModel): only_mine: bool = False
class F(BaseModel):
    sender: str = ""
    inner: Inner | None = None
class G(BaseModel): other: int = 0
class Camel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)
    only_mine: bool = False
    is_2fa: bool = False
    sender: Sender = None
    tree: Json = None
class Either(Camel, populate_by_name=True): ...
@dataclass
class Note: tags: list[str] = ()
class Keys(TypedDict, total=False):
    note: Note
    id: Required[int]
class Mail:
    @mcp_service()
    def find(self, f: F = None, many: List[F] = (), n: int = 1, mode: Literal["a"] = "a",
             c: Camel = None, e: Either = None, d: Note = None, k: Keys = None): ...
class Database:
    def clear(self): ...
"""


def hide(**values):
    return {"t": {name: {"type": "", "value": value} for name, value in values.items()}}


def with_schema(**schema):
    return {**tool("t", "find"), "inputSchema": schema}


def declaring(**parameter):
    return tool("t", {"name": "find", "parameters": [parameter]})


LABELS = {**OBJECT, "properties": {"labels": {}}}
DRIFT = [
    (with_schema(type="Object"), {}, "error: tool 't': `inputSchema` has the type 'Object'"),
    (with_schema(type="array"), {}, "error: tool 't': `inputSchema` has the type 'array'"),
    (tool("t", "find", n={"required": True}), {}, "error: tool 't': inputSchema.properties.n.required is no valid"),
    (tool("t", "find", n={"minimum": "1"}), {}, "error: tool 't': inputSchema.properties.n.minimum is no valid"),
    (tool("t", "find", mode={"pattern": "("}), {}, "error: tool 't': inputSchema.properties.mode.pattern is no valid"),
    (tool("t", "find", n={"$ref": "#/$defs/N"}), {}, "error: tool 't': n refers to '#/$defs/N', which is no schema"),
    (tool("t", "find", n={"$ref": "http://127.0.0.1:9/n"}), {}, "error: tool 't': n refers to 'http:"),
    (tool("t", "find", n={"$ref": "#/properties/n"}), {}, "error: tool 't': n refers to '#/properties/n', which only"),
    (tool("t", "find", n={"type": "integer", "default": "n/a"}), {}, "error: tool 't': the default of n does not fit"),
    (tool("t", "find", n={"type": "integer", "default": "5"}), {}, "warning: tool 't': the default of n does not fit"),
    (tool("t", "find", f={"default": {"sender": 1}}), {}, "error: tool 't': the default of 'f' does not fit"),
    ({**tool("t", "find"), "outputSchema": {"type": "string"}}, {}, "error: tool 't': `outputSchema` has the type"),
    ({**tool("t", "find"), "annotations": {"readOnlyHint": "maybe"}}, {}, "error: tool 't': in `annotations`"),
    ({**tool("t", "find"), "descripton": ""}, {}, "warning: tool 't': the key 'descripton' is not understood"),
    ({**tool("t", "find"), "mcp_service_factor": {}}, {}, "error: tool 't': it has `mcp_service_factor`"),
    ({**tool("t", "find"), "mcp_service_factors": {"n": {}}}, {}, "error: tool 't': the factor 'n' needs a `source`"),
    ({**tool("t", "find"), "mcp_service_factors": None}, {}, None),
    (tool("find mail", "find"), {}, "warning: tool 'find mail': hosts may refuse this name"),
    (tool("t", "find", d=LABELS), {}, "error: tool 't': d publishes 'labels', which the model Note lacks"),
    (tool("t", "find", d={**OBJECT, "baseModel": "Note", "properties": {"tags": {}}}), {}, None),
    (
        tool("t", "find", k={**OBJECT, "properties": {"id": {}, "note": LABELS}, "required": ["id"]}),
        {},
        "error: tool 't': k.note publishes 'labels'",
    ),
    (tool("t", "find", k={**OBJECT, "properties": {"id": {}}}), {}, "warning: tool 't': k.id is optional, but Keys"),
    (
        with_schema(properties={"d": {"$ref": "#/$defs/D"}}, **{"$defs": {"D": LABELS}}),
        {},
        "error: tool 't': d publishes 'labels'",
    ),
    (tool("t", "find"), hide(d={"labels": []}), "error: tool 't': the value of 'd' does not fit"),
    (declaring(name="n", type="str"), {}, "warning: tool 't': `mcp_service` gives 'n' the type str"),
    (declaring(name="f", type="Optional[G]"), {}, "warning: tool 't': `mcp_service` gives 'f' the type Optional[G]"),
    (declaring(name="many", type="List[int]"), {}, "warning: tool 't': `mcp_service` gives 'many' the type"),
    (declaring(name="n", has_default=True, default=2), {}, "warning: tool 't': `mcp_service` gives 'n' the default 2"),
    (declaring(name="n", has_default=False), {}, "warning: tool 't': `mcp_service` gives 'n' no default"),
    (declaring(name="n", type="integer", has_default=True, default=1), {}, None),
    (declaring(name="f", type="Optional[F]", has_default=True, default=None), {}, None),
    (declaring(name="many", type="List[F]"), {}, None),
    (tool("t", "find", f={**OBJECT, "properties": {"sendr": {}}}), {}, "error: tool 't': f publishes 'sendr'"),
    (
        tool("t", "find", many={"type": "array", "items": {"baseModel": "G"}}),
        {},
        "error: tool 't': the model of many[] is G",
    ),
    (tool("t", "find", many=OBJECT), {}, "error: tool 't': many is published as object"),
    (tool("t", "find", n={"type": "string"}), {}, "warning: tool 't': n is published as string"),
    (tool("t", "find", n={"type": "int"}), {}, "error: tool 't': n has the type 'int'"),
    (tool("t", "find", mode={"type": "string", "enum": ["b"]}), {}, "warning: tool 't': mode publishes the value 'b'"),
    ({**tool("t", "find"), "inputSchema": {"required": ["q"]}}, {}, "error: tool 't': 'q' is required"),
    ({"name": "t", "mcp_service": "find", "input_schema": {}}, {}, "error: tool 't': it has `input_schema`"),
    ({"name": "t", "mcp_service": "find", "outputSchema": {}}, {}, None),
    (tool("t", "clear"), {}, "error: tool 't': missing method: Mail has no 'clear'"),
    (tool("t", "find"), hide(n="lots"), "error: tool 't': the value of 'n' does not fit"),
    (
        tool("t", "find"),
        hide(f={"inner": {"onlymine": True}}),
        "error: tool 't': the value of 'f' does not fit F: inner",
    ),
    (tool("t", "find"), hide(c={"only_mine": True}), "error: tool 't': the value of 'c' does not fit Camel"),
    (tool("t", "find", who={"targetParam": "n"}), hide(n=1), "error: tool 't': duplicate name"),
    (tool("t2", "find", n={}), hide(n=1), "error: there is no tool 't'"),
    (tool("t", "find"), '{"t": {}, "t": {}}', "error: duplicate name: the key 't'"),
    (tool("t", "find"), hide(c={"onlyMine": True, "is2Fa": True, "from": "a", "tree": [["a"]]}), None),
    (tool("t", "find"), hide(e={"only_mine": True}, many=[{"sender": "a"}], n={}, f={"sender": None}), None),
]


def test_what_would_lose_or_expose_data_is_reported(world):
    client = world.client()
    for definition, hidden, expected in DRIFT:
        found = said(client, lay_out(world.project, {"svc.py": SERVICES}, [definition], hidden, default_class="Mail"))
        assert [line[: len(expected or line)] for line in found] == [expected] * bool(expected), json.dumps(definition)
    params = lay_out(world.project, {}, [tool("t", "find")], internal_args=f"{world.project}/mistyped.json")
    assert said(client, params) == ["error: there is no such file"]
    with pytest.raises(ParleyError, match=r"mistyped\.py:1: there is no such file"):
        client.registry_context(server_name="s", tools=world.project / "mistyped.py")


def test_other_keys_reach_kwargs_where_the_schema_allows_them_but_never_a_hidden_parameter(world):
    code = "def t(admin=False, **others): return [admin, others]"
    definition = {"name": "t", "mcp_service": "t", "inputSchema": {"additionalProperties": True}}
    params = lay_out(world.project, {"svc.py": code}, [definition], hide(user="guest"))
    answers = call_generated(world, params, ("t", {"z": 1, "admin": True, "user": "root"}))
    assert answers == ['[false, {"z": 1, "user": "guest"}]']


def test_a_marked_method_that_no_tool_calls_is_named(world):
    code = "@mcp_service()\ndef a(): ...\n@mcp_service()\ndef b(): ...\n@mcp_service(server_name='other')\ndef c(): ..."
    params = lay_out(world.project, {"svc.py": code}, [tool("t", "a")])
    assert said(world.client(), params) == ["warning: b() has @mcp_service, but no tool"]


def test_a_constant_that_is_changed_later_is_not_read_as_first_written(world):
    client = world.client()
    params = lay_out(world.project, {"svc.py": "def t(): ..."}, [])
    for text in (
        "A = []\nA.append(1)\nMCP_TOOLS = A",
        "MCP_TOOLS = []\nfor each in MCP_TOOLS: each['name'] = 'x'",
        "N = []\nMCP_TOOLS = [*N]\nN = []",
        "MCP_TOOLS = []\nMCP_TOOLS = MCP_TOOLS + []",
    ):
        (line,) = said(client, params | {"tools": str(write(world.project / "tools.py", text))})
        assert line.endswith("is changed here; use the `runtime` mode"), text
    only_read = "MCP_TOOLS = []\nBY = {}\nfor each in MCP_TOOLS: BY.setdefault(each['name'], []).append(each)"
    assert said(client, params | {"tools": str(write(world.project / "tools.py", only_read))}) == []
