"""The feature that docs/architecture.md shows works as it stands there, and can be resumed."""

import json
import re
import subprocess

import pytest

from support.waiting import until
from support.world import ROOT, write

pytestmark = pytest.mark.sandbox


def test_the_manuals_two_step_feature_runs_and_resumes_without_repeating_its_check(world, shell_agents, project):
    manual = (ROOT / "docs/architecture.md").read_text()
    source = write(world.root / "diagnosis.py", re.search(r"`diagnosis.py`.*?```python\n(.*?)```", manual, re.S)[1])

    def run(*arguments):
        return world.popen(
            "python", ROOT / "tests/support/diagnosis_run.py", source, *arguments, stdout=subprocess.PIPE
        )

    orders = f"!count {world.root}/asked\n!wait {world.root}/go\n!say The value is wrong.\n"
    first = run(f"printf '{orders}'; sh test.sh", "fake")
    until((world.root / "asked").exists)
    first.terminate()
    interrupted = json.loads(first.communicate()[0])
    assert interrupted["status"] == "interrupted"

    (world.root / "go").touch()
    resumed = json.loads(run(interrupted["job_id"]).communicate()[0])
    assert resumed["status"] == "completed"
    assert resumed["result"] == {"output": orders, "explanation": "The value is wrong."}
    assert resumed["steps"] == [
        ["check", "the untouched checkout failed the check"],
        ["ask", "interrupted"],
        ["ask", "answered"],
    ]
