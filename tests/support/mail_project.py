"""A small project with a mail service and its models, for the registry's tests to define tools for."""

import json
import shutil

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


class MailProject:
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
