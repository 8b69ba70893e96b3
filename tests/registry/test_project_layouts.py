"""The registry on projects as people lay them out: packages, aliases and base classes."""

import pytest

from support.registry_projects import OBJECT, call_generated, lay_out, tool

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


@pytest.mark.parametrize("scan", [".", "pkg"])
def test_a_package_may_export_a_function_under_its_modules_name(world, scan):
    files = {"pkg/__init__.py": "from .greet import greet", "pkg/greet.py": "@mcp_service\ndef greet(): return 'hi'"}
    params = lay_out(world.project, files, None, scan_dir=str(world.project / scan))
    assert call_generated(world, params, ("greet", {})) == ["hi"]


def test_an_integer_stays_one_where_a_float_is_only_one_of_the_choices(world):
    code = """
@mcp_service
def t(a: float | str, b: list[float | str | None], c: dict[str, float | bool], d: float | None, e: float | str = 7):
    return repr([a, b, c, d, e])
"""
    arguments = {"a": 12345, "b": [2**60 + 1, 1.5, "x"], "c": {"k": 3}, "d": 4}
    said = call_generated(world, lay_out(world.project, {"svc.py": code}, None), ("t", arguments))
    assert said == [repr([12345, [2**60 + 1, 1.5, "x"], {"k": 3}, 4.0, 7])]
