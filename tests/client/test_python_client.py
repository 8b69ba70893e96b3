import asyncio
import signal
import subprocess
import sys
from typing import Any, get_type_hints

import pytest

import parley
from parley import AsyncClient, Client, ParleyError
from support.waiting import pid_from


def test_the_public_names_are_these():
    methods = {"agents", "ask", "call", "close", "connect", "consult", "gemini_status", "set_auto_consult"}
    methods |= {"cancel", "delete", "events", "job", "jobs", "resume", "start", "watch", "usage"}
    methods |= {"conversations", "conversation", "remove_conversation"}
    methods |= {"ask_panel", "meet", "review", "dismiss", "dismissals", "panel"}
    methods |= {"delegate", "delegation", "diff", "apply", "undo", "execute_code", "registry_context"}
    methods |= {"branch", "recheck", "verify", "verification", "steer", "subscribe"}
    for client in (Client, AsyncClient):
        assert {name for name in vars(client) if not name.startswith("_")} == methods


def test_every_exported_name_can_be_imported_and_each_result_type_is_exported():
    exported = {getattr(parley, name) for name in parley.__all__}
    assert {"AsyncClient", "Client", "ParleyError", "__version__", "mcp_service", "Delegation"} <= set(parley.__all__)
    results = {get_type_hints(method)["return"] for name, method in vars(AsyncClient).items() if name[0] != "_"}
    assert results - exported == {type(None), str, Any, dict[str, Any]}


def test_the_type_checker_knows_exactly_the_exported_names(tmp_path):
    program = f"from parley import {', '.join(parley.__all__)}\nfrom parley import Nothing"
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", tmp_path, "-c", program]
    errors = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()[:-1]
    assert errors == ['<string>:2: error: Module "parley" has no attribute "Nothing"  [attr-defined]']


def test_the_async_client_shares_one_session_between_concurrent_calls(world):
    async def session():
        async with AsyncClient(home=world.home.path, env=world.env, autostart=False) as client:
            answers = await asyncio.gather(*(client.ask(str(n), agent="echo", cwd=None) for n in range(10)))
            assert [answer.text for answer in answers] == list("0123456789")
            assert (await client.call("daemon.status"))["clients"] == 1

    world.start()
    asyncio.run(session())


def test_a_call_cut_off_by_a_crash_fails_and_the_next_one_reconnects(world):
    async def session():
        async with AsyncClient(home=world.home.path, env=world.env, autostart=False) as client:
            call = asyncio.create_task(client.ask(f"!pid {world.root}/pid\n!sleep 600", agent="fake", cwd=None))
            await asyncio.to_thread(pid_from, world.root / "pid")
            world.signal(signal.SIGKILL)
            with pytest.raises(ParleyError, match="was lost"):
                await call
            with pytest.raises(ParleyError, match="not running"):
                await client.connect()
            world.start()
            assert (await client.ask("hi", agent="echo", cwd=None)).text == "hi"

    world.start()
    asyncio.run(session())


def test_a_request_too_large_to_send_is_refused_before_it_is(world):
    with pytest.raises(ParleyError) as caught:
        world.ask("x" * (33 << 20))
    assert caught.value.data["limit"] == "message_bytes"
