"""`parley agents` and `parley daemon`, which show what is installed and what is running."""

import json
import re


def test_agents_shows_what_is_installed_and_how_to_get_the_rest(world):
    table = world.parley("agents").stdout
    assert re.search(r"fake \(default\) +1\.2\.3 +not enforced", table)
    assert re.search(r"codex +not installed +enforced +none +file +Install it with", table)


def test_daemon_start_status_and_stop(world):
    assert "not running" in world.parley("daemon", "status", code=1).stdout
    assert (
        f"pid {json.loads(world.parley('daemon', 'start', '--json').stdout)['pid']}"
        in world.parley("daemon", "status").stdout
    )
    world.parley("daemon", "stop")
    assert not world.is_up()
    assert "not running" in world.parley("daemon", "stop").stdout
