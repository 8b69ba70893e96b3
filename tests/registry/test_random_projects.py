"""Whatever passes `check` generates a server that starts, lists its tools and takes a valid call."""

import json
import random

import pytest

from support.generated_server import session_with
from support.registry_projects import generate, lay_out

SHAPES = """
import datetime, enum
from dataclasses import dataclass
class Size(enum.Enum): BIG = "big"
class Who(BaseModel): name: str
class Keys(TypedDict): name: str
@dataclass
class Note: name: str
@dataclass
class Box: keys: Keys
"""
NAMED = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
# An annotation, a schema for it, and a value that is valid against that.
PARAMETERS = [
    ("int", {"type": "integer", "minimum": 1}, 3),
    ("Optional[str]", {"type": ["string", "null"]}, "'\"\n"),
    ("Size", {"type": "string", "enum": ["big"]}, "big"),
    ("datetime.date", {"type": "string", "format": "date"}, "2030-01-02"),
    ("Who", NAMED, {"name": "a"}),
    ("Keys", NAMED, {"name": "a"}),
    ("Note", NAMED, {"name": "a"}),
    ("Box", {"type": "object", "properties": {"keys": NAMED}, "required": ["keys"]}, {"keys": {"name": "a"}}),
    ("List[Who]", {"type": "array", "items": NAMED}, [{"name": "a"}]),
    ("Dict[str, Note]", {"type": "object", "additionalProperties": NAMED}, {"k": {"name": "a"}}),
    ("Tuple[Who, int]", {"type": "array"}, [{"name": "a"}, 1]),
]
# What people get wrong. None of these makes a valid value invalid.
SLIPS = [
    {"required": True},
    {"type": "Object"},
    {"minimum": "1"},
    {"exclusiveMinimum": True},
    {"default": "n/a"},
    {"default": None},
    {"default": {}},
    {"pattern": "("},
    {"$ref": "#/nowhere"},
    {"items": [{}]},
    {"description": 5},
    {"enum": "big"},
    {"examples": [1], "x-note": {"type": "odd"}},
    {"baseModel": "Who"},
    {"targetParam": "other"},
]
CONSTRUCTORS = ["", "", "", ", folder: str", ", who: Callable"]


def random_tool(chance, name):
    """The source of a class, a definition, and arguments that are valid for it."""
    annotation, schema, value = chance.choice(PARAMETERS)
    schema = schema | (chance.choice(SLIPS) if chance.random() < 0.5 else {})
    is_required = chance.random() < 0.6
    keyword = chance.choice(["def", "async def"])
    default = chance.choice(["", " = None"])
    returns = chance.choice(["", f" -> Optional[{annotation}]"])
    source = f"""
class {name.title()}:
    def __init__(self{chance.choice(CONSTRUCTORS)}): ...
    @mcp_service(tool_name={name!r})
    {keyword} run(self, x: {annotation}{default}){returns}:
        return x
"""
    root = {"properties": {"x": schema}, "required": ["x"] * is_required}
    root |= chance.choice(SLIPS[:3]) if chance.random() < 0.1 else {}
    definition = {"name": name, "inputSchema": root}
    if chance.random() < 0.3:
        factor = {"source": chance.choice(["internal", "signature_defaults"]), "default": chance.choice([value, "n/a"])}
        definition["mcp_service_factors"] = {"x": factor}
        if factor["source"] == "internal":
            return source, definition, {}, value
    return source, definition, {"x": value} if is_required or chance.random() < 0.5 else {}, value


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("has_tool_file", [True, False])
def test_whatever_passes_check_is_served(world, seed, has_tool_file):
    chance = random.Random(seed)
    client = world.client()
    passing = {}
    for name in (f"t{number}" for number in range(60)):
        source, definition, arguments, value = random_tool(chance, name)
        params = lay_out(world.project, {"svc.py": SHAPES + source}, [definition] if has_tool_file else None)
        if client.call("registry.check", params)["ok"]:
            passing[name] = source, definition, arguments if has_tool_file else {"x": value}
            world.env[f"{name.upper()}_FOLDER"] = "inbox"
    assert 10 < len(passing) < 60
    sources, definitions, calls = zip(*passing.values(), strict=True)
    params = lay_out(world.project, {"svc.py": SHAPES + "".join(sources)}, definitions if has_tool_file else None)
    tools, results = session_with(world, generate(world, params), *zip(passing, calls, strict=True))
    assert [each.name for each in tools] == list(passing)
    for definition, arguments, result in zip(definitions, calls, results, strict=True):
        text = result.content[0].text
        assert not result.is_error, (definition, text)
        if arguments:
            assert text == (arguments["x"] if isinstance(arguments["x"], str) else json.dumps(arguments["x"]))
