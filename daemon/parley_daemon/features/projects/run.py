"""The work of `parley init`: one run of the check on an untouched copy, and then the edit of config.toml."""

from typing import Any

from parley_common.config_reading import project_table
from parley_daemon.config.editing import set_project_keys
from parley_daemon.steps.sources import CopySource
from parley_daemon.steps.steps import Steps
from parley_daemon.steps.workflow import Workflow, WorkflowRequest
from parley_protocol.delegation import Check, ProjectInit
from parley_protocol.errors import Code, ParleyError

_NO_SUCH_COMMAND = (126, 127)


class InitRequest(WorkflowRequest, frozen=True, kw_only=True):
    """A request to try a check, which is the question's prompt, in the question's folder."""

    table: str
    """The folder as the table's name spells it."""
    keys: dict[str, Any]
    """What to set in that table."""
    check_timeout: float
    dry_run: bool


class InitRun(Workflow[InitRequest, ProjectInit]):
    """Tries the check, and writes it unless it could not run. The job fails unless it passed."""

    kind = "init"
    request_type = InitRequest
    result_type = ProjectInit

    def __init__(self, request: InitRequest, result: ProjectInit, source: CopySource) -> None:
        super().__init__(request, result)
        self._source = source

    async def run(self, steps: Steps) -> None:
        request = self.request
        result = self.result
        command = result.check_command
        steps.set_stage("taking a snapshot")
        async with steps.snapshot(self._source) as copies, copies.new("check", command) as copy:
            steps.set_stage("running the check")
            runner = await steps.check_runner(copies, command)
            check = result.check = await runner.take_baseline(copy)
        # Tests that fail today are still the project's tests. A check that cannot run would fail every patch.
        could_run = check.status != "not_run" and check.exit_code not in _NO_SUCH_COMMAND
        table = f"[{project_table(request.table)}]"
        if not could_run:
            closing = f"Nothing was written. Mend that, or name another with --check. A setting goes under {table}."
        elif request.dry_run:
            closing = "Nothing was written, since this is a dry run."
        else:
            result.written = set_project_keys(steps.context.home, request.table, request.keys)
            closing = f"It is {'now' if result.written else 'already'} the check of {table} in {result.config}."
        separator = "\n" if check.note else " "  # a note may end with a line of the check's output
        outcome = _outcome(command, check, could_run=could_run)
        result.message = separator.join(filter(None, (outcome, check.note, closing)))
        steps.say(f"{result.message}\n")
        if check.status != "passed":
            raise ParleyError.failure(Code.EXECUTION, result.message, "Run `parley init` again once that is mended.")


def _outcome(command: str, check: Check, *, could_run: bool) -> str:
    if check.status == "passed":
        return f"`{command}` passes on a copy of the checkout."
    if not could_run:
        cause = "" if check.note else " Its program was not found on PATH, or cannot be started."
        return f"`{command}` could not be run on a copy of the checkout.{cause}"
    code = "" if check.exit_code is None else f", with exit code {check.exit_code}"
    return f"`{command}` fails on a copy of the checkout{code}."
