"""Where a generated server gets the arguments of a service's constructor."""

from support.generated_server import serve, session_with
from support.registry_projects import call_generated, generate, lay_out, said, tool
from support.world import write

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
