"""A copy builds on the output that the checkout had at the snapshot: incrementally, and never with stale objects."""

import os
import shutil

import pytest

from support.repository import commit, state_of
from support.sandboxes import ALL, MOUNTING, WITH_OVERLAYS, use
from support.toolchains import PATH, run_by_hand
from support.waiting import until
from support.world import write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents")]

# As make does, it builds what is newer than its object. As CMake's files do, it finds the sources by an absolute path.
BUILD = """root=$(cat build/root)
for name in value other; do
    if [ ! -e "$root/build/$name.o" ] || [ "$root/$name" -nt "$root/build/$name.o" ]; then
        echo "compiling $name"; cat "$root/$name" > "$root/build/$name.o"
    fi
done
grep right "$root/build/value.o"
"""
HOLD = ": > ~/notes/holding; until [ -e ~/notes/go ]; do sleep 0.05; done"


@pytest.fixture
def built(world, project):
    """The project, built an hour after its sources were written."""
    commit(project, {"other": "other\n", "test.sh": BUILD, ".gitignore": "build\nnode_modules\n"})
    files = {"value": 0, "other": 0, "build/value.o": 3600, "build/other.o": 3600}
    for name, seconds in files.items():
        path = write(project / name, (project / name.removeprefix("build/").removesuffix(".o")).read_text())
        os.utime(path, (1e9 + seconds, 1e9 + seconds))
    write(project / "build/root", str(project))
    (world.user_home / "notes").mkdir()
    world.custom_agents["one"] = 'writable = ["~/notes"]\n'
    world.configure()
    return project


def while_the_agent_works(world, delegate, task, users_work, check="sh test.sh", **options):
    job_id = delegate(f"$ {task}; {HOLD}", check=check, detach=True, **options).job_id
    until((world.user_home / "notes/holding").exists)
    users_work()
    (world.user_home / "notes/go").touch()
    world.outcome(job_id)
    return world.client().delegation(job_id)


def make_large(folder):
    with write(folder / "huge", "").open("wb") as file:
        file.truncate(5 * 2**30)


@pytest.mark.parametrize("sandbox", ALL)
def test_only_what_the_patch_changes_is_built_and_only_in_the_copy(world, built, delegate, sandbox):
    use(world, sandbox)
    before = state_of(built)
    result = delegate("$ echo right > value; touch -d 2001-01-01 value", check="sh test.sh")
    assert (result.baseline.status, result.baseline.output) == ("failed", "")
    assert (result.candidates[0].check.status, result.candidates[0].check.output) == (
        "passed",
        "compiling value\nright\n",
    )
    assert result.warnings == []
    assert state_of(built) == before


@pytest.mark.parametrize("sandbox", ALL)
def test_objects_that_the_user_builds_meanwhile_do_not_show(world, built, delegate, sandbox):
    use(world, sandbox)

    def build():
        os.utime(write(built / "build/value.o", "right\n"), (4e9, 4e9))

    result = while_the_agent_works(world, delegate, "echo 'not C' > value", build)
    assert (result.candidates[0].check.status, result.best) == ("failed", None)


@pytest.mark.parametrize("sandbox", MOUNTING)
def test_a_retry_that_takes_its_change_back_meets_nothing_of_the_try_before(world, built, delegate, sandbox):
    use(world, sandbox)
    first = "echo right > value; echo bad > other; sh test.sh"
    second = "echo wrong > value; echo fine > other"
    task = f'$ if grep -q "command failed" "$TMPDIR/prompt"; then {second}; else {first}; fi'
    result = delegate(task, check="sh test.sh && ! grep bad other", retries=1)
    assert ([file.path for file in result.candidates[0].files], result.best) == (["other"], None)


@pytest.mark.parametrize("sandbox", ALL)
def test_a_check_can_remove_the_output_and_the_next_one_has_it_again(world, built, delegate, sandbox):
    use(world, sandbox)
    commit(built, {"part/source": ""})
    write(built / "part/build/out", "part\n")
    remake = "rm -rf build part && mkdir build part && pwd > build/root"
    result = delegate(
        f"$ {remake}; : > part/source; echo right > value", check=f"cat part/build/out; {remake} && sh test.sh"
    )
    assert [file.path for file in result.candidates[0].files] == ["value"]
    assert result.candidates[0].check.output == "part\ncompiling value\ncompiling other\nright\n"


@pytest.mark.parametrize("sandbox", ["bubblewrap", "off"])
def test_output_that_the_check_does_not_build_again_is_named(world, built, delegate, sandbox):
    use(world, sandbox)
    result = delegate("$ echo right > value", check="grep wrong build/value.o")
    assert [warning.partition(": ")[2].partition(", and")[0] for warning in result.warnings] == [
        "The patch changes the sources of build"
    ]
    assert delegate("$ echo new > README.md", check="true").warnings == []


@pytest.mark.parametrize("sandbox", WITH_OVERLAYS)
def test_large_output_is_shared_and_a_check_does_not_count_once_the_user_has_built_there(
    world, built, delegate, sandbox
):
    use(world, sandbox)
    make_large(built / "build")
    result = delegate("$ echo right > value", check="test -s build/huge && sh test.sh")
    assert result.candidates[0].check.output == "compiling value\nright\n"
    assert (built / "build/value.o").read_text() == "wrong\n"

    def build():
        assert list(world.home.workspaces.rglob("huge")) == []
        os.utime(write(built / "build/value.o", "right\n"), (4e9, 4e9))

    result = while_the_agent_works(world, delegate, "echo 'not C' > value", build)
    assert (result.candidates[0].check.status, result.best) == ("not_run", None)
    assert result.message.startswith("The check could not run. Your own build has changed build during the job")


@pytest.mark.parametrize("sandbox", WITH_OVERLAYS)
def test_output_is_copied_once_for_all_candidates(world, built, delegate, sandbox):
    use(world, sandbox)
    world.custom_agents["two"] = world.custom_agents["one"]
    world.configure()
    notes = world.user_home / "notes"
    task = f"$ cat build/other.o > ~/notes/seen-${{0##*/}}; {HOLD}"
    job_id = delegate(task, agents=["one", "two"], detach=True).job_id
    until(lambda: [path.read_text() for path in notes.glob("seen-*")] == ["other\n"] * 2)
    copies = [folder for folder, _, files in os.walk(world.home.path) if "other.o" in files]
    (notes / "go").touch()
    world.outcome(job_id)
    assert len(copies) == 1


def test_without_overlays_large_output_is_left_out(world, built, delegate):
    use(world, "no overlays")
    make_large(built / "build")
    result = delegate("$ echo right > value", check="mkdir build && pwd > build/root && sh test.sh")
    assert result.candidates[0].check.output == "compiling value\ncompiling other\nright\n"


def test_packages_that_the_user_removes_meanwhile_make_no_failure_and_cost_no_retry(world, built, delegate):
    for number in range(400):
        write(built / f"node_modules/{number}", "")
    task = "echo >> ~/notes/tries; echo right > value"
    result = while_the_agent_works(
        world, delegate, task, lambda: shutil.rmtree(built / "node_modules"), check="cat node_modules/1", retries=3
    )
    check = result.candidates[0].check
    assert (check.status, check.note) == ("not_run", "node_modules was removed from your checkout during the job.")
    assert (world.user_home / "notes/tries").read_text() == "\n"


@pytest.mark.parametrize("sandbox", MOUNTING)
def test_another_users_output_can_be_built_on(world, built, delegate, sandbox):
    use(world, sandbox)
    for path in (*(built / "build").iterdir(), built / "build"):
        try:
            os.chown(path, 4321, 4321)
        except OSError:  # only a real root can give files away; then they are just read-only
            path.chmod(0o555 if path.is_dir() else 0o644)
    assert delegate("$ echo right > value", check=": > build/new && sh test.sh").best
    (built / "build").chmod(0o755)


@pytest.mark.toolchain
@pytest.mark.parametrize("rules", ["$*.d", ".deps/$*.Po"])
@pytest.mark.parametrize("sandbox", ["bubblewrap", "off"])
def test_make_builds_on_objects_beside_their_sources_and_notices_a_changed_header(world, delegate, sandbox, rules):
    use(world, sandbox)
    world.env["PATH"] += f":{PATH}"
    makefile = (
        "test: main.o other.o\n\t@gcc $^ -o program && ./program\n"
        f"%.o: %.c\n\t@mkdir -p .deps; echo compiling $<; gcc -c -MMD -MF {rules} $<\n"
        "-include $(wildcard *.d .deps/*)\n"
    )
    sources = {"main.c": '#include "code.h"\nint main(void) { return CODE; }\n', "other.c": "int other;\n"}
    ignored = "*.o\n*.d\n.deps\nprogram\nmain.env\n"
    commit(world.project, {"Makefile": makefile, "code.h": "#define CODE 0\n", ".gitignore": ignored, **sources})
    write(world.project / "main.env", "a-secret")
    assert run_by_hand(world, "make").returncode == 0

    task = "echo '#define CODE 7' > code.h"
    result = delegate(f"$ {task}", check="test ! -e main.env && make")
    assert (result.baseline.status, result.baseline.output) == ("passed", "")
    by_hand = run_by_hand(world, f"{task}; make")
    assert by_hand.stdout.startswith("compiling main.c\nmake: ***")
    assert (result.candidates[0].check.status, result.candidates[0].check.output) == ("failed", by_hand.stdout)
