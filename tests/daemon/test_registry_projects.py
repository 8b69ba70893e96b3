"""The registry on projects as people lay them out, and on drift that would otherwise lose data in silence."""

import json

import pytest

from parley import ParleyError
from support.generated_server import serve
from support.world import write

HEAD = "from abc import *\nfrom typing import *\nfrom pydantic import *\nfrom parley import mcp_service\n"
OBJECT = {"type": "object"}
MODEL = "class F(BaseModel):\n    sender: str = 'nobody'\n"
USES_MODEL = "@mcp_service(tool_name='t')\ndef t(f: F = None): return [type(f) is F, f.sender]\n"


def tool(name, method=None, **properties):
    return {"name": name, "mcp_service": method, "inputSchema": {"properties": properties}}


def lay_out(folder, files, tools, hidden=None, **options):
    """Writes a project, and returns the parameters that describe it."""
    for name, text in files.items():
        write(folder / name, HEAD + text)
    write(folder / "tool_internal_args.json", hidden or {})
    return {"server_name": "s", "tools": str(write(folder / "tools.json", tools)), **options}


def said(client, params):
    return [f"{each['severity']}: {each['message']}" for each in client.call("registry.check", params)["diagnostics"]]


def call_generated(world, params, *calls):
    rendered = world.client().call("registry.render", {**params, "output": str(world.root / "out/server.py")})
    assert rendered["state"] == "written", rendered
    return serve(world, world.root / "out/server.py", *calls)[1]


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
class Mail:
    @mcp_service()
    def find(self, f: F = None, many: List[F] = (), n: int = 1, mode: Literal["a"] = "a",
             c: Camel = None, e: Either = None): ...
class Database:
    def clear(self): ...
"""


def hide(**values):
    return {"t": {name: {"type": "", "value": value} for name, value in values.items()}}


DRIFT = [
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


def test_a_class_that_needs_arguments_is_left_to_a_template_of_ones_own(world):
    code = "from dataclasses import dataclass\n@dataclass\nclass A:\n    db: str\n    def go(self): ..."
    client = world.client()
    params = lay_out(world.project, {"svc.py": code}, [tool("t", "go")])
    assert client.call("registry.render", params)["state"] == "refused"
    (world.project / "part.jinja").write_text("{{ tools[0].service_class }}", "utf-16")
    template = write(world.project / "t.jinja", "{% include 'part.jinja' %}")
    assert client.call("registry.render", {**params, "template": str(template)})["text"] == "A"
