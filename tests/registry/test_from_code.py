"""The registry with no tool file: each marked function becomes a tool."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support.generated_server import session_with
from support.registry_projects import call_generated, generate, lay_out, said, tool
from support.world import write

SHOP = '''
from __future__ import annotations
from typing import TYPE_CHECKING, Callable, Generic, TypedDict, TypeVar
from pydantic import BaseModel, Field
from parley import mcp_service
if TYPE_CHECKING:
    from datetime import date

open(__file__ + ".imported", "w").close()
T = TypeVar("T")

class Item(BaseModel):
    name: str = Field(serialization_alias="title")

class Page(BaseModel, Generic[T]):
    items: list[T]

class Stay(TypedDict):
    nights: int

@mcp_service
def add(a: int, b: int = Field(2, ge=0), log: Callable | None = None) -> int:
    """Adds two numbers.

    Args:
        a: The first,
            which is needed.
    """
    return a + b

class Shop:
    @mcp_service(tool_name="first-item", server_name="shop")
    async def first(
        self, page: Page[Item], day: date, stay: Stay, tags: list[str] = Field(default_factory=list)
    ) -> Item:
        return Item(name=f"{page.items[0].name} {day.year} {stay['nights']} {tags}")

    @mcp_service()
    def lie(self) -> int:
        return "many"
'''


def without_parley(world):
    """Python with the packages of this environment, but not the paths that its editable install adds."""
    packages = world.root / "packages"
    packages.mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.startswith(("parley", "_editable")):
            (packages / entry.name).symlink_to(entry)
    world.env["PYTHONPATH"] = str(packages)
    assert subprocess.run([sys.executable, "-S", "-c", "import parley"], env=world.env, cwd="/").returncode == 1
    return sys.executable, "-S"


def test_marked_functions_become_a_server_with_structured_results_that_runs_without_parley(world):
    write(world.project / "shop.py", SHOP)
    assert world.parley("registry", "check").stderr == "All 3 tools match the code.\n"
    world.parley("registry", "generate", "-o", "server.py")
    assert not (world.project / "shop.py.imported").exists()
    first = {"page": {"items": [{"name": "pen"}]}, "day": "2030-01-02", "stay": {"nights": 2}}
    calls = [("add", {"a": 1}), ("first-item", first), ("add", {"a": 1, "b": -1}), ("lie", {})]
    tools, results = session_with(world, world.project / "server.py", *calls, python=without_parley(world))
    assert [each.name for each in tools] == ["add", "first-item", "lie"]
    assert tools[0].description == "Adds two numbers."
    assert tools[0].input_schema == {
        "type": "object",
        "properties": {
            "a": {"type": "integer", "description": "The first, which is needed."},
            "b": {"type": "integer", "minimum": 0, "default": 2},
        },
        "required": ["a"],
    }
    assert tools[1].output_schema["properties"] == {"title": {"type": "string"}}
    assert [each.structured_content for each in results[:2]] == [{"result": 3}, {"title": "pen 2030 2 []"}]
    assert results[2].is_error
    assert results[3].is_error
    assert results[3].content[0].text.endswith("It was: many")


def test_a_tool_from_a_file_may_still_return_what_its_annotation_does_not_say(world):
    code = "def t(n=float('nan')) -> float: return n"
    params = lay_out(world.project, {"svc.py": code}, [tool("t", "t", n={})])
    _, results = session_with(world, generate(world, params), ("t", {"n": 1}), ("t", {"n": "many"}), ("t", {}))
    assert [each.structured_content for each in results[:2]] == [{"result": 1}, {"unexpected_result": "many"}]
    assert [each.content[0].text for each in results] == ["1", "many", "NaN"]


@pytest.mark.parametrize("mode", ["ast", "runtime", "hybrid"])
def test_internal_arguments_are_hidden_from_a_derived_tool_in_every_mode(world, mode):
    hidden = {"t": {"who": {"type": "string", "targetParam": "user", "value": "guest"}}}
    code = "@mcp_service\ndef t(user: str, n: int = 1): return [user, n]"
    params = lay_out(world.project, {"svc.py": code}, None, hidden, mode=mode)
    assert said(world.client(), params) == []
    assert call_generated(world, params, ("t", {"n": 2}), ("t", {"user": "root"})) == ['["guest", 2]', "error"]


def test_what_cannot_be_a_tool_is_reported(world):
    client = world.client()
    method = "    @mcp_service\n    def go(self): ...\n"
    cases = {
        "def f(): ...": "error: no function here has @mcp_service",
        "@mcp_service\ndef f(": "error: '(' was never closed",
        f"class A:\n{method}class B:\n{method}": "error: duplicate tool name 'go', for svc:A.go(), svc:B.go()",
        "class Db: ...\n@mcp_service\ndef f(db: Db): ...": "error: tool 'f': nothing supplies the required parameter",
        "import os\n@mcp_service(tool_name=os.name)\ndef f(): ...": "error: the `tool_name` of f() cannot be read",
        "@mcp_service\ndef f(*names): ...": "warning: *names of f() is not published",
        "if __name__ == '__main__':\n    @mcp_service\n    def f(): ...": "error: no function here has",
        "if False:\n    @mcp_service\n    def f(): ...": "warning: f() exists only if `False`",
        "def f():\n    @mcp_service\n    def g(): ...": "warning: a server cannot reach a function inside",
        "from lib import Thing\n@mcp_service\ndef f(x: Thing): ...": "warning: tool 'f': the source does not show",
        "@mcp_service(server_name='a')\ndef f(): ...\n@mcp_service(server_name='b')\ndef g(): ...": (
            "error: the functions here are marked for several servers: a, b"
        ),
    }
    for code, expected in cases.items():
        found = said(client, lay_out(world.project, {"svc.py": code}, None))
        assert any(line.startswith(expected) for line in found), found


AWKWARD = """
import dataclasses, datetime, enum
T = TypeVar("T")
class Colour(enum.Enum): RED = "red"
class A(BaseModel): a: int = 0
class Strict(BaseModel, strict=True): day: datetime.date
@dataclasses.dataclass
class Note: text: str
def inside(path):
    assert ".." not in path
    return path
def logged(function):
    def wrapper(*args, **kwargs): return function(*args, **kwargs)
    return wrapper

@mcp_service
def mixed(one: A | dict[str, str], many: list[A | dict[str, str]]): return [one, many]
@mcp_service
def guarded(path: Annotated[str, AfterValidator(inside)]): return path
@mcp_service("defaults")
def own(more: Annotated[list, Field(default_factory=list)], c=Colour.RED, t=(1,)): return repr([more, c, t])
@mcp_service
@logged
def wrapped(c: Literal[Colour.RED], s: Strict): return repr([c, s.day.year])
@mcp_service
def keys() -> Iterable[str]: return {"a\\udcff": 1}.keys()
@mcp_service
def binary() -> bytes: return bytes([255])

class Base:
    def __init__(self, ports: list[int]): self.ports = ports
class Repo(Base, Generic[T]):
    class Query(BaseModel): text: str
    def __init__(self, *args, **kwargs): super().__init__(*args, **kwargs)
    @mcp_service
    def add(self, items: list[T], query: "Query"): return [items[0].text, query.text, self.ports]
class Notes(Repo[Note]):
    @mcp_service
    def count(self): return 0
class Tools:
    def __init__(self, log: Callable): ...
    @staticmethod
    @mcp_service
    def static(): return "static"
"""


def test_each_function_gets_what_its_signature_means_and_any_result_can_be_sent(world):
    params = lay_out(world.project, {"svc.py": AWKWARD}, None)
    write(world.root / "out/types.py", "raise SystemExit")
    write(world.root / "out/mcp.py", "raise SystemExit")
    world.env["NOTES_PORTS"] = "[1]"
    calls = {
        "mixed": ({"one": {"k": "v"}, "many": [{"k": "v"}]}, '[{"k": "v"}, [{"k": "v"}]]'),
        "guarded": ({"path": "../x"}, "error"),
        "defaults": ({}, "[[], <Colour.RED: 'red'>, (1,)]"),
        "wrapped": ({"c": "red", "s": {"day": "2030-01-02"}}, "[<Colour.RED: 'red'>, 2030]"),
        "keys": ({}, '["a?"]'),
        "binary": ({}, "_w=="),
        "add": ({"items": [{"text": "a"}], "query": {"text": "b"}}, '["a", "b", [1]]'),
        "static": ({}, "static"),
    }
    answers = call_generated(world, params, *((name, arguments) for name, (arguments, _) in calls.items()))
    assert answers == [expected for _, expected in calls.values()]
