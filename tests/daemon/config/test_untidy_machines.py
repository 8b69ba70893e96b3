import contextlib
import json

import pytest

from support.world import World, write


def program(path, text):
    write(path, text).chmod(0o755)


def test_with_a_bare_path_clis_and_their_interpreters_are_found_where_installers_put_them(world):
    home = world.user_home
    folders = {}
    places = [
        ".nvm/versions/node/v22.1.0/bin",
        ".local/share/fnm/node-versions/v22.1.0/installation/bin",
        ".volta/bin",
        ".bun/bin",
        "own prefix/bin",
        "brew",
    ]
    for number, place in enumerate(places):
        folders[f"tool{number}"] = home / place
        program(home / place / f"tool{number}", "#!/usr/bin/env node\n")
    write(home / ".npmrc", "\ufeffprefix = ~/own prefix ; mine\r\n")
    write(home / ".nvm/alias/default", "22\n")
    program(home / ".nvm/versions/node/v23.0.0/bin/node", "#!/bin/sh\necho not the default")
    program(home / ".nvm/versions/node/v9.0.0/bin/node", "#!/bin/sh\necho too old")
    program(home / places[0] / "node", '#!/bin/sh\nprintf %s "$1"')
    world.env["PARLEY_SEARCH_PATH"] = str(home / "brew")
    world.configure("".join(f"[agents.{name}]\n" for name in folders))
    host = world.bridge(cwd="/")
    for name, folder in folders.items():
        assert host.tool("use_agent", cli_name=name, message="hi")["response"] == str(folder / name)


def test_a_projects_own_node_modules_is_passed_over(world):
    program(world.project / "node_modules/.bin/cat", "#!/bin/sh\necho hijacked")
    world.env["PATH"] = f"{world.project}/node_modules/.bin:{world.bin}"
    assert world.ask("hi", "echo").text == "hi"


def test_an_odd_home_works_in_the_c_locale(world):
    (root := world.root / ("한 é" * 20)).mkdir()
    with contextlib.closing(World(root)) as odd:
        odd.env |= {"LANG": "C", "LC_ALL": "C"}
        odd.popen("parley", "daemon", "start", env=odd.env | {"PYTHONUTF8": "0"}).wait()
        assert odd.parley("ask", "-a", "echo", "한글", stdin="é").stdout == "한글\n\né\n"
        assert "한 é" in odd.parley("jobs").stdout
        assert odd.bridge().tool("use_agent", cli_name="echo", message="한글")["response"] == "한글"


def test_attachments_read_the_same_however_saved_and_stay_inside_cwd(world):
    host = world.bridge()

    def attach(name, **more):
        return host.tool("use_agent", cli_name="echo", message="see", files=[name], **more)

    for encoding in ("utf-8-sig", "utf-16", "utf-16-le"):
        (world.project / "a.txt").write_bytes("ab 한\r\nc".encode(encoding))
        assert attach("a.txt")["response"] == "see\n\nFile: a.txt\nab 한\nc"
    (world.project / "link").symlink_to(write(world.root / "private", "x"))
    for name, more in [("../private", {}), ("link", {}), ("private", {"cwd": ".."})]:
        assert attach(name, fails=True, **more)["error_type"] == "forbidden"
    (world.project / "a.txt").write_bytes(b"one\n\0")
    assert attach("a.txt", fails=True)["error"].startswith("a.txt: it is neither text nor")


@pytest.mark.parametrize(
    "spoil",
    [lambda text: text.replace("false", '"flase"'), lambda text: text.replace("bled", "beld"), lambda text: text + "]"],
)
def test_a_broken_edit_never_switches_consultations_back_on(world, spoil):
    raw = world.raw().shake_hands()
    project = world.project / "gemini-config.json"

    def is_refused():
        reply = raw.reply_to(raw.start("gemini.consult", {"query": "hi", "cwd": str(world.project)}))
        return reply["result"]["status"] == "disabled" if "result" in reply else reply["error"]["code"] == 1012

    for path, text in ((project, json.dumps({"enabled": False})), (world.home.config, "[gemini]\nenabled = false")):
        for version in (text, text.replace("false", "[]"), spoil(text)):
            write(path, version)
            assert is_refused()
        world.signal()  # and the next daemon never saw the good version
        raw = world.raw().shake_hands()
        assert is_refused()
        path.unlink()


@pytest.mark.parametrize("slip", ['extra_args = "--mode plan"', 'args = ["--plan"]', 'env_var = {URL = "x"}'])
def test_an_agent_is_not_started_without_a_setting_that_was_mistyped(world, slip):
    world.configure(f"[agents.fake]\n{slip}\n")
    error = world.failure(f"!count {world.root}/runs")
    assert error.error_type == "configuration"
    assert slip.split()[0] in error.message
    assert not (world.root / "runs").exists()
    assert world.ask("hi", "echo").text == "hi"


@pytest.mark.parametrize("slip", ['store_prompts = "flase"', "store_promts = false", "[gemini]\nstore_prompts = false"])
def test_a_mistyped_store_prompts_stores_none_even_in_a_new_daemon(world, slip):
    world.configure(slip)
    assert world.client().job(world.ask("hi", "echo").job_id, with_prompt=True).prompt is None


def test_no_agent_runs_while_the_table_of_agents_is_misspelt(world):
    world.configure('[agent.echo]\nenv_vars = {URL = "x"}')
    assert "Did you mean 'agents'?" in world.failure("hi", "echo").message


def test_a_log_in_prompt_finds_no_terminal_to_wait_at(world):
    error = world.failure("!shell read answer </dev/tty || echo 'Please log in again' >&2\n!exit 1")
    assert error.error_type == "authentication"
