"""The reference tables say what the code does."""

import json
import re

import click
import msgspec

from parley.cli.root import parley
from parley_common.config import CommandsConfig, Config, ProjectConfig
from parley_mcp.catalog import TOOLS
from parley_protocol.agents import AgentConfig
from parley_protocol.errors import Code
from parley_protocol.gemini import GeminiConfig
from parley_protocol.limits import Limits
from parley_protocol.methods import METHODS
from parley_protocol.release import VERSION
from support.world import ROOT


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


def rows(text):
    """Each table row's other cells, by the name in its first."""
    return {name: rest.split(" | ") for name, rest in re.findall(r"^\| `([^`]+)`[^|]*\|(.*)\|$", text, re.M)}


def test_each_tool_has_a_row_with_exactly_its_arguments():
    table = rows(page("mcp"))
    for name, tool in TOOLS.items():
        schema = tool.definition(Config())["inputSchema"]
        wanted = {(key, "*" * (key in schema.get("required", ()))) for key in schema["properties"]}
        assert set(re.findall(r"`(\w+)`(\*?)", table[name][0])) == wanted, name


def test_each_config_key_has_a_row_with_its_default():
    sections = page("configuration").split("\n## ")[:4]
    for kind, section in zip((Config, AgentConfig, GeminiConfig, CommandsConfig), sections, strict=True):
        table = rows(section)
        defaults = {field.name: getattr(kind(), field.name) for field in msgspec.structs.fields(kind)}
        assert table.keys() == defaults.keys() - {"agents", "gemini", "commands", "projects"}
        for key in table:
            assert defaults[key] is None or table[key][0].strip(" `") == json.dumps(defaults[key]), key


def test_each_key_that_only_a_project_has_is_in_its_table():
    section = page("configuration").split("\n## ")[4]
    assert rows(section).keys() == set(ProjectConfig.__struct_fields__) - set(CommandsConfig.__struct_fields__)


def test_each_method_error_and_limit_is_in_the_protocol():
    text = page("protocol")
    assert [name for name in (*METHODS, *Limits.__struct_fields__) if name not in text] == []
    assert [code for code in Code if code >= 1000 and f"| {code.value} | `{code.name.lower()}` |" not in text] == []


def test_each_command_is_listed():
    for name, command in parley.commands.items():
        line = next(
            line for line in page("commands").splitlines() if f"`parley {name}" in line and line.startswith("|")
        )
        children = command.commands if isinstance(command, click.Group) else ()
        assert [
            child for child in children if not re.search(rf"`(parley {name} )?{child}\b", page("commands"))
        ] == [], line


def test_every_link_leads_somewhere():
    for path in (ROOT / "README.md", ROOT / "COMPATIBILITY.md", *(ROOT / "docs").glob("*.md")):
        targets = re.findall(r"\]\((?!https:)([^)#]+)", path.read_text("utf-8"))
        assert [target for target in targets if not (path.parent / target).exists()] == [], path


def test_every_link_to_a_heading_finds_it():
    for path in (ROOT / "README.md", ROOT / "COMPATIBILITY.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#([^)]+)", path.read_text("utf-8")):
            headings = re.findall(r"^#+ (.*)", (path.parent / (target or path.name)).read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], path


def test_the_typescript_package_has_the_releases_version():
    assert json.loads((ROOT / "clients/typescript/package.json").read_text())["version"] == VERSION
