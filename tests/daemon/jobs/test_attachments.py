"""Files, folders, globs and images."""

import json
import re
import shutil

import pytest

from parley_protocol.agents import Attachment
from support.repository import git
from support.world import write


@pytest.fixture(params=["in a repository", "outside any"])
def sources(world, request):
    (world.bin / "git").symlink_to(shutil.which("git"))
    if request.param == "in a repository":
        git(world.project, "init", "-q")
    for name in ("a.py", "b.py", "deep/c.py", "notes.txt", "secret.py"):
        write(world.project / "src" / name, f"text of {name}")
    write(world.project / "src/.gitignore", "secret.*")
    (world.project / "src/blob").write_bytes(b"\0\1")
    (world.project / "src/link.py").symlink_to(write(world.root / "private", "the-canary"))


def attached(text):
    return [line.removeprefix("File: ") for line in text.splitlines() if line.startswith("File: ")]


def test_a_folder_or_a_glob_respects_gitignore_and_names_what_it_skips(world, sources):
    answer = world.ask("why", "echo", files=["src"])
    assert attached(answer.text) == ["src/.gitignore", "src/a.py", "src/b.py", "src/deep/c.py", "src/notes.txt"]
    assert [
        name
        for name in ("src/secret.py (ignored", "src/blob (", "src/link.py (a link")
        if name not in answer.warnings[0]
    ] == []
    assert attached(world.ask("why", "echo", files=["src/*.py"]).text) == ["src/a.py", "src/b.py"]
    assert attached(world.ask("why", "echo", files=["**/[bc].py"]).text) == ["src/b.py", "src/deep/c.py"]
    assert "matches no file" in world.failure("why", "echo", files=["src/*.rs"]).message


def test_a_glob_that_the_shell_has_expanded_is_attached_whole(world):
    for name in ("a.py", "b.py", "tests/c.py"):
        write(world.project / name, "text")
    shown = world.parley("ask", "-a", "echo", "why", "-f", "a.py", "b.py", "tests/c.py").stdout
    assert shown.startswith("why\n")
    assert attached(shown) == ["a.py", "b.py", "tests/c.py"]
    assert world.parley("ask", "-a", "echo", "-f", "a.py", "tests", "are", "slow").stdout.startswith("tests are slow\n")


def test_a_stray_byte_does_not_refuse_a_log_and_an_agent_that_reads_no_files_gets_it_in_the_prompt(world):
    (world.root / "big.log").write_bytes("한글 ".encode() + b"caf\xe9\n" * 600_000)
    text = world.ask("why", "echo", files=["../big.log"]).text
    assert "한글 café" in text
    assert text.count("café") == 600_000


def test_attachments_travel_as_data_to_a_panel_and_a_consultation(world):
    world.configure('[gemini]\ncli_command = "echo"')
    data = [Attachment("notes", text="the-text"), Attachment("more", base64="dGhlLWJ5dGVz")]
    panel = world.client().ask_panel("why", agents=["echo"], attachments=data)
    assert panel.responses["echo"].response == "why\n\nFile: notes\nthe-text\n\nFile: more\nthe-bytes"
    assert "the-bytes" in world.client().consult("why", attachments=data).response
    assert "valid `base64`" in world.failure("why", attachments=[Attachment("x", base64="?")]).message


def test_what_an_agent_cannot_take_is_refused_by_name(world):
    (world.project / "shot.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    world.install_fake("warm", "fake_acp.py")
    world.configure('[agents.warm]\ndriver = "acp"')
    for agent in ("echo", "warm"):
        assert world.failure("why", agent, files=["shot.png"]).message == f"{agent} cannot take the image shot.png."
    assert "cannot take the `effort` high" in world.failure("why", effort="high").message
    refused = json.loads(world.parley("ask", "-a", "echo,warm", "-f", "shot.png", "--json", "why", code=1).stdout)
    assert "shot.png" in refused["responses"]["echo"]["error"]


def test_too_many_files_or_too_large_an_image_is_refused_by_its_limit(world):
    for number in range(501):
        write(world.project / f"many/{number}", "")
    (world.project / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(20 * 2**20))
    assert world.failure("why", files=["many"]).data["limit"] == "matched_files"
    assert world.failure("why", files=["huge.png"]).data["limit"] == "image_bytes"


def test_no_path_after_the_flag_becomes_prompt_words_in_silence(world):
    for name in ("a.py", "src/x.py", "app/[id]/p.tsx", "app/i/p.tsx"):
        write(world.project / name, "text")

    def attached(*words):
        answer = world.parley("ask", "-a", "echo", *words).stdout
        return answer.split("\n")[0], re.findall("File: (.*)", answer)

    for words in (("-f", "a.py", "src"), ("-f", "a.py", "src/*.{py,log}"), ("--file=a.py", "src/x.py")):
        assert attached("why", *words) == ("why", ["a.py", "src/x.py"])
    assert attached("-f", "a.py", "src", "is", "slow") == ("src is slow", ["a.py"])
    assert attached("why", "-f", "app/[id]/*.tsx") == ("why", ["app/[id]/p.tsx"])
    assert "'typo.py' does not exist" in world.parley("ask", "why", "-f", "a.py", "typo.py", "src/x.py", code=2).stderr
    assert "no file 'typo.py'" in world.parley("ask", "-a", "echo", "why", "-f", "a.py", "typo.py").stderr


def test_a_log_with_a_hole_from_a_crash_is_still_text(world):
    (world.project / "a.log").write_bytes(b"a line\n" * 500 + bytes(300) + b"the end")
    assert world.ask("why", "echo", files=["a.log"]).text.endswith("a line\nthe end")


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
