"""Each kind of log-in works inside the sandbox."""

import pytest

from support.account_stub import CREDENTIALS, REFRESHED
from support.real_clis import AGENTS
from support.world import write

pytestmark = [pytest.mark.real_cli, pytest.mark.sandbox]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_subscription_works_through_a_proxy_and_its_refreshed_token_is_kept(world, accounts, agent):
    accounts.log_in(world, expires_in=-10)
    world.configure('sandbox = "required"')
    assert world.ask("hi", agent).text == "pong"
    if agent in CREDENTIALS:
        assert REFRESHED in (world.user_home / CREDENTIALS[agent]).read_text()


def test_claudes_key_helper_runs(world, stub):
    helper = write(world.user_home / "bin/key", "#!/bin/sh\necho dummy")
    helper.chmod(0o755)
    settings = {"apiKeyHelper": str(helper), "env": {"ANTHROPIC_BASE_URL": stub.url}}
    write(world.user_home / ".claude/settings.json", settings)
    world.configure('sandbox = "required"')
    assert world.ask("hi", "claude").text == "pong"
