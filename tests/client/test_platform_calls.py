"""The clients keep all that depends on the operating system in `parley_common.operating_system`."""

import re

from support.world import ROOT

PLATFORM_CALL = re.compile(
    r"sys\.platform|os\.name\b|\b(import|from) (fcntl|resource|signal|pwd|grp|termios|platform)\b"
    r"|os\.(gete?[ug]id|kill|killpg|setsid|getpgid|fork|getpriority)\b|st_uid|SO_PEERCRED|start_new_session|/proc/"
)


def test_only_one_module_of_the_clients_makes_platform_calls():
    sources = [path for folder in ("clients/python", "bridge_mcp", "common") for path in (ROOT / folder).rglob("*.py")]
    callers = [str(path.relative_to(ROOT)) for path in sources if PLATFORM_CALL.search(path.read_text("utf-8"))]
    # The first is a program of its own, which runs in a sandbox and cannot import the other.
    assert callers == ["clients/python/parley/cli/self_test/attempts.py", "common/parley_common/operating_system.py"]
