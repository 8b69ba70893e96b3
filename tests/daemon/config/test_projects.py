"""Which `[projects."PATH"]` table holds in a folder, and what it makes of the settings."""

import shutil

import pytest

from parley import ParleyError
from parley_common.config import CommandsConfig
from parley_common.config_reading import read_config
from parley_common.home import Home
from parley_daemon.config.caller import Caller
from parley_daemon.jobs.context import JobContext
from support.repository import commit, git
from support.world import write

SHOP = '[projects."~/shop"]\nports = [5001]\n'
OPEN = '[commands]\nnetwork = true\nenv = ["A"]\n'


@pytest.fixture
def home(tmp_path):
    """A HOME with the repository `shop`, and its linked worktree `linked`."""
    commit(tmp_path / "shop", {"web/src/a": ""})
    git(tmp_path / "shop", "worktree", "add", "-q", tmp_path / "linked")
    return tmp_path.resolve()


@pytest.fixture
def context_in(home):
    def context_in(folder, text):
        settings = read_config(text.encode(), "config.toml")
        return JobContext(Caller("test", {"HOME": str(home)}), settings, Home(home / ".parley")).in_project(
            home / folder
        )

    return context_in


@pytest.mark.parametrize("name", ["~/shop", "~/shop/", "{home}/shop", "~/link", "~//shop/web/..", "~"])
def test_a_folder_may_be_spelt_in_any_way(home, context_in, name):
    (home / "link").symlink_to("shop")
    context = context_in("shop", f'[projects."{name.format(home=home)}"]\nports = 5432')
    assert (context.config.commands.ports, context.settings.warnings) == ([5432], [])


@pytest.mark.parametrize(
    ("folder", "ports"),
    [
        ("shop", [5001]),
        ("shop/web/src", [5002]),
        ("linked", [5001]),
        ("linked/web/src", [5002]),
        ("shopping", [5003]),
        ("/", []),
    ],
)
def test_the_nearest_table_holds_also_in_a_worktree(context_in, folder, ports):
    text = f'{SHOP}[projects."~/shop/web"]\nports = [5002]\n[projects."~"]\nports = [5003]'
    assert context_in(folder, text).config.commands.ports == ports


def test_a_bare_repositorys_table_holds_in_its_worktrees(home, context_in):
    git(home, "clone", "-q", "--bare", "shop", "bare.git")
    git(home / "bare.git", "worktree", "add", "-q", home / "tree")
    assert context_in("tree", '[projects."~/bare.git"]\nports = [5001]').config.commands.ports == [5001]


@pytest.mark.parametrize("claim", ["copy", "link", "main", "own entry"])
def test_a_folder_that_only_claims_to_be_a_worktree_gets_no_table(home, context_in, claim):
    pointer = home / "unpacked/.git"
    pointer.parent.mkdir()
    if claim == "copy":
        shutil.copy(home / "linked/.git", pointer)
    elif claim == "link":
        pointer.symlink_to(home / "linked/.git")
    elif claim == "main":
        write(pointer, f"gitdir: {home}/shop/.git\n")
    else:
        write(pointer, "gitdir: worktrees/x\n")
        write(home / "unpacked/worktrees/x/gitdir", f"{pointer}\n")
        write(home / "unpacked/worktrees/x/commondir", f"{home}/shop/.git\n")
    assert context_in("unpacked", SHOP).project is None


def test_a_key_replaces_that_of_commands_and_the_others_stay(home, context_in):
    context = context_in("shop", f'workspace_include = ["x"]\n{OPEN}{SHOP}env = ["B"]')
    assert context.config.commands == CommandsConfig(network=True, env=["B"], ports=[5001])
    assert context.config.workspace_include == ["x"]
    assert context.in_project(home).config.commands == CommandsConfig(network=True, env=["A"])


def test_commands_run_in_the_tables_folder_but_never_above_the_repository(context_in):
    for name in ("~/shop", "~"):
        context = context_in("shop/web/src", f'[projects."{name}"]\ncheck = "a"\nsetup = "b"')
        assert (context.project.default_check(), context.config.commands.setup) == ("cd ../..; a", "cd ../..; b")


def test_the_setup_of_commands_is_the_same_in_a_project(context_in):
    assert context_in("shop/web", f'[commands]\nsetup = "b"\n{SHOP}').config.commands.setup == "b"


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (f'{SHOP}network = "flase"', "the value of `network` is ignored"),
        (f"{SHOP}netwrok = false", "Did you mean 'network'?"),
        ('[project."~/shop"]\nnetwork = false', "Did you mean 'projects'?"),
        ('[projects."~/shop".commands]\nnetwork = false', 'Write its keys in [projects."~/shop"] itself.'),
        ('[[projects."~/shop"]]\nnetwork = false', "must be a table"),
        (f'{SHOP}[projects."~/shop/"]\nnetwork = false', "Make one table of them."),
    ],
)
def test_a_broken_restriction_does_not_fall_back_to_what_commands_allows(context_in, text, warning):
    context = context_in("shop", OPEN + text)
    assert not context.config.commands.network
    assert [warning in each for each in context.settings.warnings] == [True]


@pytest.mark.parametrize("value", ["[0]", "[65536]", "[true]", '["db"]', '"80 443"'])
def test_a_port_must_be_one(context_in, value):
    context = context_in("shop", f'[projects."~/shop"]\nports = {value}')
    assert context.config.commands.ports == []
    assert "the value of `ports` is ignored" in context.settings.warnings[0]


def test_a_relative_path_is_ignored_with_the_cure(context_in):
    context = context_in("shop", "[projects.shop]\nnetwork = true")
    assert context.project is None
    assert "by its whole path" in context.settings.warnings[0]


def test_two_tables_that_meet_through_a_link_are_refused(home, context_in):
    (home / "link").symlink_to("shop")
    with pytest.raises(ParleyError, match="names the same folder"):
        context_in("shop", f'{SHOP}[projects."~/link"]').project.default_check()
