"""The registry on projects that keep their tools in YAML, with factors, and a profile with no `source_dir`."""

import json

import pytest

from support.generated_server import serve
from support.registry_projects import HEAD
from support.world import write

TYPES = """
class Window(BaseModel):
    folder: str
    unread: bool = False
    top: int = 50
"""
SERVICE = """
from mail_types import Window
class Mail:
    @mcp_service()
    def find(self, window: Window, blocked: List[str] = (), order: str = "new", limits: Window = None):
        return [window.model_dump(), blocked, order, limits and limits.top]
"""
TOOLS = """\
# The tools of the mail server.
tools:
- name: find_mail
  description: >-
    Finds mail
    in a folder.
  mcp_service: {name: find}
  inputSchema:
    type: object
    properties:
      where:
        type: object
        targetParam: window
        properties: {folder: {type: string}, unread: {type: boolean}}
  mcp_service_factors:
    blocked: {source: internal, type: array, default: [spam]}
    caps:
      source: internal
      type: Window
      targetParam: limits
      parameters:
      - {name: folder, type: str, default: all, has_default: true}
      - {name: top, type: int, default: 1, has_default: no}
    window:
      source: signature_defaults
      type: Window
      parameters:
      - {name: folder, type: str, default: inbox, has_default: true}
      - {name: top, type: int, default: 5, has_default: true}
    order: {source: signature_defaults, type: string, default: old}
"""
PROFILE = {"template_definitions_path": "mail/tools.yaml", "tool_definitions_path": "../mail/server/definitions.py"}
CHECK = ("registry", "check", "--editor-config", "editor/editor_config.json")


def lay_out(world, tools=TOOLS, **profile):
    write(world.project / "mail/mail_types.py", HEAD + TYPES)
    write(world.project / "mail/service.py", HEAD + SERVICE)
    write(world.project / "editor/mail/tools.yaml", tools)
    write(world.project / "editor/editor_config.json", {"mail": PROFILE | profile})


def test_internal_factors_are_hidden_and_signature_defaults_lie_under_what_the_caller_sends(world):
    lay_out(world)
    world.parley("registry", "generate", *CHECK[2:], "-o", "server.py")
    calls = [{}, {"where": {"unread": True}, "order": "size"}, {"blocked": []}]
    (listed,), answers = serve(world, world.project / "server.py", *(("find_mail", each) for each in calls))
    assert listed.description == "Finds mail in a folder."
    assert listed.input_schema["properties"].keys() == {"where", "order"}
    assert listed.input_schema["properties"]["order"] == {"type": "string", "default": "old"}
    assert json.loads(answers[0]) == [{"folder": "inbox", "unread": False, "top": 5}, ["spam"], "old", 50]
    assert json.loads(answers[1]) == [{"folder": "inbox", "unread": True, "top": 5}, ["spam"], "size", 50]
    assert answers[2] == "error"


@pytest.mark.parametrize(
    "profile", [{}, {"tool_definitions_path": "", "types_files": ["../mail/mail_types.py"]}], ids=["above", "beside"]
)
def test_a_profile_with_no_source_dir_finds_the_services_and_names_the_folder(world, profile):
    lay_out(world, **profile)
    assert world.parley(*CHECK).stderr == f"The one tool matches the code in {world.project / 'mail'}.\n"
    lay_out(world, TOOLS.replace("{name: find}", "fnid"), **profile)
    report = world.parley(*CHECK, code=1).stdout
    assert report.startswith("editor/mail/tools.yaml:3: tool 'find_mail': missing method")
    assert f"The scanned folder is {world.project / 'mail'}." in report


def test_a_factor_that_does_not_fit_and_a_profile_for_another_language_are_refused(world):
    lay_out(world, TOOLS.replace("name: top, type: int, default: 5", "name: tpo, default: 5"))
    assert "the default of 'where' does not fit Mail.find()" in world.parley(*CHECK, code=1).stdout
    lay_out(world, language="javascript")
    assert "reads only Python" in world.parley(*CHECK, code=1).stderr


def test_a_template_reads_variables_of_its_own_as_text(world):
    lay_out(world)
    write(world.project / "t.jinja", "{{ server_title }}")
    generate = ("registry", "generate", *CHECK[2:], "--template", "t.jinja")
    assert "--var server_title=VALUE" in world.parley(*generate, code=1).stderr
    assert world.parley(*generate, "--var", "server_title=a={{ 1 }}").stdout == "a={{ 1 }}"
    assert "has one of that name" in world.parley(*generate, "--var", "tools=1", code=1).stderr
    assert "KEY=VALUE" in world.parley(*generate, "--var", "title", code=2).stderr
