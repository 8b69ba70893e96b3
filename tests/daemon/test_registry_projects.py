"""The registry on projects as people lay them out, and on drift that would otherwise lose data in silence."""

import json

import pytest

from parley import ParleyError
from support.generated_server import serve, session_with
from support.registry_projects import OBJECT, call_generated, generate, lay_out, said, tool
from support.world import write

MODEL = "class F(BaseModel):\n    sender: str = 'nobody'\n"
USES_MODEL = "@mcp_service(tool_name='t')\ndef t(f: F = None): return [type(f) is F, f.sender]\n"


@pytest.mark.parametrize(
    ("files", "scan", "types"),
    [
        ({"src/shop/m.py": MODEL, "src/shop/svc.py": "from shop.m import F\n" + USES_MODEL}, ".", []),
        ({"app/m.py": MODEL, "app/services/svc.py": "from ..m import F\n" + USES_MODEL}, "app/services", ["app/m.py"]),
        (
            {"pkg/a.py": MODEL, "pkg/b.py": "from .a import *", "pkg/__init__.py": "from .b import *\n" + USES_MODEL},
            "pkg",
            [],
        ),
        (
            {
                "pkg/m.py": MODEL,
                "pkg/svc.py": "try: from .m import F\nexcept ImportError: from m import F\n" + USES_MODEL,
                "pkg/demo.py": "import m, svc",
            },
            "pkg",
            [],
        ),
    ],
    ids=["src", "below the package's top", "in __init__, through two stars", "with a fallback and a stray script"],
)
def test_the_server_imports_a_project_as_the_project_imports_itself(world, files, scan, types):
    paths = {"scan_dir": str(world.project / scan), "types": [str(world.project / each) for each in types]}
    params = lay_out(world.project, files, [tool("t", f=OBJECT)], **paths)
    assert world.client().call("registry.context", params)["context"]["param_types"] == ["F"]
    assert call_generated(world, params, ("t", {"f": {"sender": "ann"}})) == ['[true, "ann"]']


def test_each_tool_gets_the_types_and_the_instance_that_its_code_expects(world):
    code = """
import asyncio, datetime, enum
class Cat(BaseModel): lives: int
class Dog(BaseModel): tricks: int
class Size(enum.Enum): BIG = "big"
class Store(ABC):
    def __init__(self): self.items = []
    @abstractmethod
    def kind(self): ...
    @mcp_service(tool_name="count")
    def count(self): return asyncio.run(asyncio.sleep(0, len(self.items)))
class Cart(Store):
    def kind(self): ...
    @mcp_service(tool_name="add")
    async def add(self, pet: Cat | Dog, more: dict[str, Cat], day: datetime.date, size: Size = Size.BIG,
                  ttl: int = 60 * 60):
        self.items.append(pet)
        for each in (pet, more["a"], day, size):
            yield type(each).__name__
"""
    add = tool("add", pet=OBJECT, more=OBJECT, day={"type": "string"}, size={}, ttl={})
    add["inputSchema"]["required"] = ["pet", "more", "day"]
    params = lay_out(world.project, {"svc.py": code}, [add, tool("count")])
    defaults = world.client().call("registry.context", params)["context"]["tools"][0]["params"]
    assert defaults["size"]["default"] == "big"
    assert defaults["ttl"]["default"] == 3600
    arguments = {"pet": {"tricks": 1}, "more": {"a": {"lives": 9}}, "day": "2030-01-02", "size": "big", "ttl": 0.5}
    assert call_generated(world, params, ("add", arguments), ("count", {})) == ['["Dog", "Cat", "date", "Size"]', "1"]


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


@pytest.mark.parametrize("mode", ["ast", "runtime", "hybrid"])
def test_the_modes_agree_on_aliases_a_package_and_a_decorator_that_leaves_no_trace(world, mode):
    definitions = [tool("t", f={"baseModel": "Filter"}), {"name": "u", "handler": {"class": "Shop", "method": "go"}}]
    files = {
        "app/deco.py": "def mcp_service(**options): return lambda function: function",
        "app/m.py": f"{MODEL}class Service:\n    def go(self): ...",
        "app/svc.py": "from .deco import mcp_service\nfrom .m import F, F as Filter, Service as Shop\n" + USES_MODEL,
        "app/tools.py": f"from .m import Service\nMCP_TOOLS = {definitions!r}",
    }
    params = lay_out(world.project, files, [], mode=mode) | {"tools": f"{world.project}/app/tools.py"}
    result = world.client().call("registry.context", params)
    assert result["diagnostics"] == []
    assert [each["handler"]["module"] for each in result["context"]["tools"]] == ["svc", "m"]


NEEDY = """
import sqlite3
from dataclasses import dataclass, field
@dataclass
class MailBox:
    folder: str
    most: int
    tags: list[str] = field(repr=False)
    seen: set = field(default_factory=set)
    def show(self): return [self.folder, self.most, self.tags]
class Store:
    def __init__(self, db: sqlite3.Connection): self.db = db
    @classmethod
    def in_memory(cls): return cls(sqlite3.connect(":memory:"))
    def add(self): return self.db.execute("SELECT 1 + 1").fetchone()[0]
def open_store(path): ...
"""


def test_a_constructors_arguments_come_from_the_environment(world):
    params = lay_out(world.project, {"svc.py": NEEDY}, [tool("t", "show")])
    (warning,) = said(world.client(), params)
    assert "warning: MailBox() needs folder, most, tags. Set MAIL_BOX_FOLDER, MAIL_BOX_MOST, MAIL_BOX_TAGS" in warning
    (result,) = session_with(world, generate(world, params), ("t", {}))[1]
    assert "Set MAIL_BOX_FOLDER in this server's environment" in result.content[0].text
    world.env |= {"MAIL_BOX_FOLDER": "12", "MAIL_BOX_MOST": "3", "MAIL_BOX_TAGS": '["a"]'}
    assert call_generated(world, params, ("t", {})) == ['["12", 3, ["a"]]']


def test_a_constructor_that_needs_an_object_needs_a_factory_or_a_template_of_ones_own(world):
    client = world.client()
    params = lay_out(world.project, {"svc.py": NEEDY}, [tool("t", "add")])
    assert "--factory Store=module:function" in said(client, params)[0]
    assert not client.call("registry.check", params)["ok"]
    for reference, fault in {"svc:absent": "does not exist", "svc:open_store": "needs path", "svc": "is not"}.items():
        assert f"{reference!r} {fault}" in said(client, params | {"factories": {"Store": reference}})[0]
    world.parley(
        "registry", "generate", "--tools", "tools.json", "--factory", "Store=svc:Store.in_memory", "-o", "s.py"
    )
    assert serve(world, world.project / "s.py", ("t", {}))[1] == ["2"]
    (world.project / "part.jinja").write_text("{{ tools[0].service_class }}", "utf-16")
    template = write(world.project / "t.jinja", "{% include 'part.jinja' %}")
    assert client.call("registry.render", {**params, "template": str(template)})["text"] == "Store"
