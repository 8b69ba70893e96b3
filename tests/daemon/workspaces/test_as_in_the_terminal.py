"""A check in a copy has what it has in the user's terminal, but for their keys. The bare command is the control."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.repository import commit, git, state_of
from support.sandboxes import ALL, MOUNTING, WITH_OVERLAYS, use
from support.waiting import until
from support.world import write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents")]

FIX = "$ echo right > value"
PYTHON = Path(sys._base_executable).resolve()


def use_with_system_programs(world, sandbox):
    use(world, sandbox)
    if sandbox != "srt" and not shutil.which("bwrap", path="/usr/bin"):
        world.env["PATH"] += ":/usr/bin"
    else:  # the system's own bubblewrap would be found
        for name in ("mktemp", "ls", "mv", "stat", "wc", "date", "cp", "env", "head", "yes", "sed"):
            (world.bin / name).symlink_to(shutil.which(name))


def bare(world, command):
    done = subprocess.run(
        ["/bin/bash", "-c", command], cwd=world.project, env=world.env, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def checked(delegate, command):
    check = delegate(FIX, check=command).candidates[0].check
    return check.exit_code, check.output


@pytest.mark.parametrize("sandbox", MOUNTING)
def test_a_secret_is_absent_and_stays_so_when_a_new_file_is_renamed_over_it(world, project, delegate, sandbox):
    use_with_system_programs(world, sandbox)
    notes = world.user_home / "notes"
    notes.mkdir()
    elsewhere = Path(tempfile.mkdtemp(dir="/var/tmp"))
    world._exits.callback(shutil.rmtree, elsewhere)
    world.configure('[commands]\nwritable = ["~/notes"]')
    world.env["KUBECONFIG"] = str(elsewhere / "kube")
    (world.user_home / ".netrc").symlink_to("dotfiles/netrc")
    secrets = [world.user_home / name for name in (".npmrc", ".cargo/credentials.toml", "dotfiles/netrc")]
    secrets.append(elsewhere / "kube")
    for path in secrets:
        write(path, "a-secret")
    write(world.user_home / ".cargo/config.toml", "settings\n")
    places = f"~/.npmrc ~/.pypirc ~/.netrc ~/dotfiles/netrc ~/.cargo/cred* {elsewhere}/kube"
    look = f'for each in {places}; do test -e "$each" && cat "$each"; done'
    check = f"{look}; : > ~/notes/began; until [ -e ~/notes/go ]; do sleep 0.05; done; {look}; cat ~/.cargo/config.toml"
    job_id = delegate(FIX, check=check, detach=True).job_id
    until((notes / "began").exists)
    for path in (*secrets, world.user_home / ".pypirc"):
        write(path.with_name("new"), "a-new-secret").rename(path)
    (notes / "go").touch()
    world.outcome(job_id)
    assert world.client().delegation(job_id).baseline.output == "settings\n"


@pytest.mark.parametrize("sandbox", WITH_OVERLAYS)
def test_any_cache_can_be_written_without_effect_and_a_socket_in_home_is_dead(world, project, delegate, sandbox):
    use_with_system_programs(world, sandbox)
    write(world.user_home / ".ccache/stats", "old\n")
    connect = (
        f"{PYTHON} -c 'import socket; print(socket.socket(socket.AF_UNIX).connect_ex(\"{world.user_home}/s\") > 0)'"
    )
    with socket.create_server(str(world.user_home / "s"), family=socket.AF_UNIX):
        check = f"echo new >> ~/.ccache/stats && mkdir -p ~/.cache/uv ~/.unheard-of && cat ~/.ccache/stats && {connect}"
        assert checked(delegate, check) == (0, "old\nnew\nTrue\n")
    assert (world.user_home / ".ccache/stats").read_text() == "old\n"
    assert not (world.user_home / ".cache").exists()


def test_without_overlays_a_new_cache_can_be_made_and_a_socket_in_home_is_covered(world, project, delegate):
    use_with_system_programs(world, "no overlays")
    write(world.user_home / ".cache/old/file", "old\n")
    path = world.user_home / ".cache/old/s"
    connect = f"{PYTHON} -c 'import socket; print(socket.socket(socket.AF_UNIX).connect_ex(\"{path}\") > 0)'"
    with socket.create_server(str(path), family=socket.AF_UNIX):
        assert checked(delegate, f"mkdir ~/.cache/new && cat ~/.cache/old/file && {connect}") == (0, "old\nTrue\n")
    assert not (world.user_home / ".cache/new").exists()


@pytest.mark.parametrize("sandbox", ALL)
def test_a_socket_fits_in_a_tests_temporary_folder(world, project, delegate, sandbox):
    use_with_system_programs(world, sandbox)
    command = (
        'd="$TMPDIR/pytest-of-someone/pytest-123/test_with_quite_a_long_name_here0/server.sock"; test ${#d} -le 107'
    )
    before = set(Path("/tmp").glob("parley-" + "[0-9a-f]" * 8))
    code, output = checked(delegate, f'{command} && mktemp > /dev/null && printf %s "$TMPDIR"')
    assert code == 0
    assert Path(output) in (Path("/tmp"), *before) or not Path(output).exists()


@pytest.mark.parametrize("sandbox", MOUNTING)
def test_a_command_can_write_nothing_into_memory(world, project, delegate, sandbox):
    use_with_system_programs(world, sandbox)
    is_writable_memory = "[ $(stat -f -c %T $place) = tmpfs ] && mkdir $place/x"
    listing = f"while read -r _ place _; do {is_writable_memory} && echo $place; done"
    code, output = checked(
        delegate, f"{listing} < /proc/mounts 2> /dev/null; : > /dev/shm/x && stat -f -c %T /dev/shm /tmp"
    )
    assert code == 0
    assert output.split() == [bare(world, "stat -f -c %T ~")[1].strip()] * 2


@pytest.mark.parametrize("sandbox", ALL)
def test_toolchains_variables_pass_and_a_withheld_one_that_the_repository_mentions_is_named(
    world, project, delegate, sandbox
):
    use(world, sandbox)
    commit(project, {"src/lib.py": "print('the sources')", "conftest.py": "RUN_SLOW, NPM_CONFIG__AUTH, RUN_FASTER"})
    world.env |= {"PYTHONPATH": "src", "NODE_EXTRA_CA_CERTS": "/etc/ca.pem", "PIP_INDEX_URL": "http://localhost/simple"}
    world.env |= {"RUN_SLOW": "1", "RUN_FAST": "1", "NPM_CONFIG__AUTH": "key", "UV_INDEX": "http://me:key@localhost"}
    passed = f'{PYTHON} -B -c "import lib"; echo "$NODE_EXTRA_CA_CERTS $PIP_INDEX_URL"'
    result = delegate(FIX, check=f'{passed}; printf %s "$RUN_SLOW$NPM_CONFIG__AUTH$UV_INDEX"')
    assert (0, result.candidates[0].check.output) == bare(world, passed)
    assert result.warnings == [
        "The repository mentions these variables of yours, which checks do not get: NPM_CONFIG__AUTH, RUN_SLOW. "
        "If the tests need one, add it to `env` in this project's table in config.toml."
    ]


@pytest.mark.parametrize("sandbox", WITH_OVERLAYS)
def test_a_closed_pipe_ends_its_writer_as_in_a_terminal(world, project, delegate, sandbox):
    use_with_system_programs(world, sandbox)
    world.configure("[commands]\nports = [9009]")
    command = "yes | head -1; echo ${PIPESTATUS[0]}"
    assert checked(delegate, command) == bare(world, command)


def test_no_overlay_flushes_the_disk_at_its_end_also_when_a_copy_is_used_again(world, project, delegate):
    use_with_system_programs(world, "bubblewrap")
    write(project / "node_modules/index.js", "")
    command = f'grep -E " ($HOME|{project}) overlay .*volatile" /proc/mounts | wc -l'
    assert checked(delegate, command) == (0, "2\n")


def test_writable_can_name_a_device(world, project, delegate):
    devices = [path for path in ("/dev/fuse", "/dev/net/tun", "/dev/kvm") if os.access(path, os.R_OK | os.W_OK)]
    device = devices[0] if devices else "/dev/full"
    world.configure(f'[commands]\nwritable = ["{device}"]')
    assert checked(delegate, f"test -c {device} && : <> {device}") == (0, "")


@pytest.mark.parametrize("sandbox", ["bubblewrap", "off"])
def test_the_copys_git_has_the_remotes_and_shows_only_real_changes(world, project, delegate, sandbox):
    use(world, sandbox)
    commit(project, {".gitattributes": "*.txt text eol=crlf\n", "a.txt": "1\r\n2\r\n", "b.txt": "1\r\n2\r\n"})
    git(project, "remote", "add", "origin", "https://me:a-token@example.com/shop.git")
    git(project, "update-ref", "refs/remotes/origin/main", "HEAD")
    git(project, "branch", "-u", "origin/main")
    write(project / "b.txt", "1\r\n3\r\n")
    command = "git diff --numstat '@{upstream}'; cat a.txt"
    result = delegate(FIX, check=f"{command}; git remote get-url origin; git status --short")
    assert bare(world, command) == (0, "1\t1\tb.txt\n1\n2\n")
    assert result.baseline.output == "1\t1\tb.txt\n1\r\n2\r\nhttps://example.com/shop.git\n"
    assert result.candidates[0].check.output.endswith("shop.git\n M value\n")


@pytest.mark.parametrize("sandbox", ["bubblewrap", "off"])
def test_thousands_of_ignored_folders_are_no_trouble(world, project, delegate, sandbox):
    use_with_system_programs(world, sandbox)
    commit(project, {".gitignore": "dist\nnode_modules", **{f"p{number}/index.js": "" for number in range(1200)}})
    for number in range(1200):
        write(project / f"p{number}/dist/index.js", "built\n")
        write(project / f"p{number}/node_modules/index.js", "installed\n")
    before = state_of(project)
    assert checked(delegate, "cat p*/dist/* p*/node_modules/* | wc -l") == (0, "2400\n")
    assert state_of(project) == before
