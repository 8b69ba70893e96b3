import signal
import sys

import pytest

from parley import ParleyError
from support.waiting import alive, pid_from, until, with_enough_time
from support.world import write


def test_a_session_keeps_its_own_variables_and_gets_all_output(world):
    write(world.project / "json.py", "raise SystemExit('hijacked')")
    write(world.project / "mine.py", "X = 6")
    one = world.client()
    other = world.client()
    done = one.execute_code(
        "import os, mine; x = mine.X; print('한'); os.system('echo child >&2'); x * 7", cwd=world.project
    )
    assert done.success is True
    assert done.stdout == "한\n"
    assert done.stderr == "child\n"
    assert done.value == "42"
    assert "NameError" in other.execute_code("x").stderr
    for code, says in [("1 / 0", "1 / 0"), ("input()", "EOFError"), ("exit(3)", "SystemExit")]:
        failed = one.execute_code(f"print('before')\n{code}")
        assert failed.success is False
        assert failed.stdout == "before\n"
        assert failed.state_lost is False
        assert says in failed.stderr
        assert "evaluate" not in failed.stderr
    assert "SyntaxError" in one.execute_code("def (").stderr
    assert one.execute_code("x").value == "6"
    with pytest.raises(ParleyError, match="'ruby' is not supported"):
        one.execute_code("1", language="ruby")


def test_a_new_cwd_is_obeyed_and_the_same_one_leaves_the_codes_own_move_alone(world):
    client = world.client()
    client.execute_code("import os; os.chdir('..')", cwd=world.project)
    for cwd, expected in [(world.project, world.root), (world.bin, world.bin), (None, world.bin)]:
        assert client.execute_code("os.getcwd()", cwd=cwd).value == repr(str(expected))
    with pytest.raises(ParleyError, match="absolute path of a folder"):
        client.execute_code("1", cwd=world.root / "missing")


def test_a_time_out_or_a_cancel_keeps_the_state_and_output_is_bounded(world):
    raw = world.raw().shake_hands(capabilities=["code"])
    raw.result("execute_code", {"code": "x = 1"})
    done = with_enough_time(
        lambda seconds: raw.result("execute_code", {"code": "while True: print('x' * 100_000)", "timeout": seconds}),
        got_far_enough=lambda done: len(done["stdout"]) >= 1 << 20,
        seconds=0.5,
    )
    assert done["success"] is False
    assert done["timed_out"] is True
    assert done["truncated"] is True
    assert len(done["stdout"]) == 1 << 20
    request = raw.start("execute_code", {"code": f"open('{world.root}/begun', 'w')\nwhile True: pass"})
    until((world.root / "begun").exists)
    raw.notify("$/cancelRequest", {"id": request})
    assert "KeyboardInterrupt" in raw.reply_to(request)["result"]["stderr"]
    assert raw.result("execute_code", {"code": "x"})["value"] == "1"


def test_a_worker_that_dies_or_will_not_stop_is_reported_and_replaced(world):
    client = world.client()
    died = client.execute_code("import os; print('last'); os._exit(7)")
    assert died.success is False
    assert died.stdout == "last\n"
    assert died.state_lost is True
    assert "exited with code 7" in died.stderr
    pid = int(client.execute_code("import os, signal; os.getpid()").value)
    code = f"signal.signal(signal.SIGINT, signal.SIG_IGN)\nopen('{world.root}/deaf', 'w')\nwhile True: signal.pause()"
    deaf = with_enough_time(
        lambda seconds: client.execute_code(code, timeout=seconds),
        got_far_enough=lambda _: (world.root / "deaf").exists(),
        seconds=0.3,
    )
    assert deaf.timed_out is True
    assert deaf.state_lost is True
    assert not (alive(pid))
    assert client.execute_code("2").value == "2"


@pytest.mark.parametrize("way", ["hang up", "kill -9"])
def test_the_worker_ends_with_its_session_even_while_it_is_busy(world, way):
    raw = world.raw().shake_hands(capabilities=["code"])
    note = f"open('{world.root}/new', 'w').write(str(os.getpid())); os.rename('{world.root}/new', '{world.root}/pid')"
    raw.start("execute_code", {"code": f"import os, time; {note}; time.sleep(600)"})
    worker = pid_from(world.root / "pid")
    assert world.raw().result("daemon.shutdown", {"if_idle": True}) == {"stopping": False}
    raw.close() if way == "hang up" else world.signal(signal.SIGKILL)
    until(lambda: not alive(worker))


def test_the_mcp_tool_is_off_by_default_and_the_interpreter_can_be_chosen(world):
    with pytest.raises(ParleyError, match="execute_code"):
        world.client(max_access="read").execute_code("1")
    host = world.bridge()
    assert "execute_code" not in [tool["name"] for tool in host.result("tools/list")["tools"]]
    write(world.bin / "mine", f'#!/bin/sh\nMINE=yes exec "{sys.executable}" "$@"').chmod(0o755)
    world.configure('extra_tools = ["execute_code"]\npython = "mine"')
    assert host.tool("execute_code", code="import os; os.environ['MINE']")["value"] == "'yes'"
    noisy = host.tool("execute_code", code="os.write(2, b'x' * 50_000); 1 / 0")
    assert noisy["truncated"] is True
    assert noisy["state_lost"] is False
    assert noisy["stderr"].endswith("ZeroDivisionError: division by zero\n")
    world.signal()
    assert host.tool("execute_code", code="1")["state_lost"]
