"""What a delegate's shell tells its model, and what it can see. The shell is a sandbox nested in the agent's own."""

import json
import socket
import tempfile

import pytest

from support import real_clis, sandboxes
from support.bare_clis import allow_everything, run_bare
from support.model_stub import tool
from support.real_clis import AGENTS, codex_config, confined_shell, steady, told_of_success
from support.redis_server import running_redis
from support.repository import commit, state_of
from support.toolchains import OLD_BUBBLEWRAP
from support.waiting import until
from support.world import write

pytestmark = [pytest.mark.real_cli, pytest.mark.sandbox]

DEBIANS_BUBBLEWRAP = pytest.param("bubblewrap 0.8", marks=pytest.mark.toolchain)
# Each writes to one stream only: of two, the order is not fixed.
COMMANDS = (
    "echo fine | tee z",
    "sh fail.sh",
    "no-such-program",
    "printenv GIT_PAGER PAGER",
    "cd sub",
    "pwd",  # claude stays in `sub`, and the others start each command in the project
)


@pytest.fixture
def project(world):
    files = {"sub/file": "", "fail.sh": "echo broken >&2; exit 3", ".gitignore": "build\n"}
    commit(world.project, files)
    write(world.user_home / ".bashrc", "export FROM_BASHRC=key-in-bashrc\n")
    world.env["SHELL"] = "/bin/bash"
    return world.project


def told_in_parley(world, stub, agent, commands):
    task = "".join(confined_shell(agent, command) for command in commands)
    (candidate,) = world.client().delegate(task, agents=[agent], cwd=world.project).candidates
    assert candidate.error is None
    return [steady(agent, told) for told in stub.tool_results()]


def told_when_bare(world, stub, agent, commands):
    stub.requests.clear()
    allow_everything(world, stub)
    run_bare(world, agent, "".join(real_clis.shell(agent, command) for command in commands))
    return [steady(agent, told) for told in stub.tool_results()]


def use(world, sandbox):
    """Make `sandbox` the world's only one, and keep the real CLIs on its PATH."""
    if sandbox == "bubblewrap 0.8":
        world.env["PATH"] = f"{OLD_BUBBLEWRAP}:{world.bin}"
    else:
        sandboxes.use(world, sandbox)
    world.env["PATH"] += f":{real_clis.TOOLS / 'bin'}:/usr/bin:/bin"


@pytest.mark.parametrize("sandbox", ["bubblewrap", DEBIANS_BUBBLEWRAP])
@pytest.mark.parametrize("agent", AGENTS)
def test_the_model_is_told_what_the_bare_cli_tells_it(world, stub, project, agent, sandbox):
    """Only process ids and times differ, except with codex, whose shell is an MCP tool of Parley's.

    That tool gives the same facts under the same names, inside an MCP result that also has `isError`. It has no
    `chunk_id`, since it waits for a command's end and never hands back a running one.
    """
    use(world, sandbox)
    told = told_in_parley(world, stub, agent, COMMANDS)
    assert told == told_when_bare(world, stub, agent, COMMANDS)
    assert told[0] == told_of_success(agent, COMMANDS[0], "fine")
    assert told[-1] == told_of_success(agent, "pwd", str(project / "sub" if agent == "claude" else project))


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_it_is_told_the_same_where_only_its_commands_are_confined(world, stub, project, agent):
    """These two have their shell leave a file for them in TMPDIR. Here they work at the copy's own path."""
    world.configure(f"[agents.{agent}]\nsandbox = false")
    commands = (*COMMANDS[:-1], "ls")
    assert told_in_parley(world, stub, agent, commands) == told_when_bare(world, stub, agent, commands)


@pytest.mark.parametrize("is_confined", ["true", "false"])
def test_a_command_starts_in_the_folder_that_gemini_chose(world, stub, project, is_confined):
    world.configure(f"[agents.gemini]\nsandbox = {is_confined}")
    task = tool("run_shell_command", {"command": "pwd", "dir_path": "sub"})
    world.client().delegate(task, agents=["gemini"], cwd=project)
    (told,) = stub.tool_results()
    assert steady("gemini", told) == told_of_success("gemini", "pwd", str(project / "sub"))


def test_claude_is_told_the_same_in_srt(world, stub, project):
    sandboxes.use(world, "srt")
    world.env["PATH"] += f":{real_clis.TOOLS / 'bin'}"
    commands = ("echo fine", "sh fail.sh", "cd sub", "echo *")
    assert told_in_parley(world, stub, "claude", commands) == told_when_bare(world, stub, "claude", commands)


def test_a_codex_model_that_calls_tools_directly_gets_the_same_facts(world, stub, project):
    write(world.user_home / ".codex/config.toml", codex_config(stub.url, 'model = "another"'))
    task = "".join(tool("mcp__parley_shell/run", {"command": command}) for command in COMMANDS[:2])
    world.client().delegate(task, agents=["codex"], cwd=project)
    facts = [json.loads(told[told.index("{") :]) for told in stub.tool_results()]
    assert [(each["exit_code"], each["output"]) for each in facts] == [(0, "fine\n"), (3, "broken\n")]


@pytest.mark.parametrize("sandbox", [*sandboxes.MOUNTING, DEBIANS_BUBBLEWRAP])
@pytest.mark.parametrize("agent", AGENTS)
def test_a_shell_has_caches_and_build_output_and_no_secrets(world, stub, project, agent, sandbox):
    use(world, sandbox)
    home = world.user_home
    secrets = [".bashrc", ".npmrc", ".ssh/id", ".cargo/credentials.toml", ".claude/settings.json", ".qwen/.env"]
    for name in (".npmrc", ".ssh/id", ".cargo/credentials.toml"):
        write(home / name, "a-key")
    write(home / ".cache/tool/old", "cached\n")
    write(project / "build/old", "built\n")
    # Without overlays the user's caches are read-only, and the tools that need one are pointed to a new one.
    cache = '"$PIP_CACHE_DIR"' if sandbox == "no overlays" else "~/.cache/tool"
    scripts = {
        "secrets": (f"cd; for f in {' '.join(secrets)}; do test -e $f && echo $f; done; echo none", "none"),
        "run folder": ('ls "$PARLEY_RUN_FOLDER"', "tmp"),  # the rest has the agent's settings, with its key
        "old cache": ("cat ~/.cache/tool/old", "cached"),
        "write cache": (f"mkdir -p {cache} && echo new > {cache}/new && echo written", "written"),
        "new cache": (f"cat {cache}/new", "new"),
        "old output": ("cat build/old", "built"),
        "rebuild": ("rm -rf build && mkdir build && echo rebuilt > build/new && ls build", "new"),
        "new output": ("cat build/*", "rebuilt"),
    }
    commands = {}
    for name, (script, line) in scripts.items():  # in files, since some CLIs judge a command by its text
        path = write(project / f"{name.replace(' ', '-')}.sh", script)
        commands[f"sh {path.name}"] = line
    before = state_of(project), state_of(home / ".cache")

    told = told_in_parley(world, stub, agent, commands)
    assert told == [told_of_success(agent, command, line) for command, line in commands.items()]
    assert (state_of(project), state_of(home / ".cache")) == before


@pytest.mark.toolchain
@pytest.mark.parametrize("agent", AGENTS)
def test_a_shell_reaches_the_projects_port_and_then_leaves_it_to_the_check(world, stub, project, agent):
    with running_redis(world.root) as redis:
        world.configure(f'[projects."{project}"]\nports = [{redis.port}]')
        write(project / "ping.sh", f"{redis.cli} ping && touch reached")
        task = confined_shell(agent, "sh ping.sh") * 2
        result = world.client().delegate(task, agents=[agent], cwd=project, check="sh ping.sh")
    assert [steady(agent, told) for told in stub.tool_results()] == [told_of_success(agent, "sh ping.sh", "PONG")] * 2
    assert result.candidates[0].check.output == "PONG\n"


def test_a_socket_that_goes_during_a_delegation_does_not_stop_the_shell(world, stub, project):
    use(world, "bubblewrap")
    write(project / "wait.sh", "touch waiting; until [ -e go ]; do sleep 0.02; done")
    write(project / "say.sh", "echo fine")
    task = confined_shell("claude", "sh wait.sh") + confined_shell("claude", "sh say.sh")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        job_id = world.client().delegate(task, agents=["claude"], cwd=project, detach=True).job_id
        until(lambda: list(world.home.workspaces.glob("*/*/files/waiting")))
    next(world.home.workspaces.glob("*/*/files/waiting")).with_name("go").touch()
    world.outcome(job_id)
    assert steady("claude", stub.tool_results()[-1]) == told_of_success("claude", "sh say.sh", "fine")
