"""What a delegate is told, and how it says that it gives up. Each prompt stands alone: not every agent has sessions."""

import re

from parley_common import evidence_report
from parley_common.markdown import quoted
from parley_daemon.workspaces.commands import CommandRunner
from parley_protocol.delegation import Candidate, Check
from parley_protocol.evidence import Verdict

_OUTPUT_CHARACTERS = 8000
_REASON_CHARACTERS = 2000
_GIVE_UP = re.compile(r"[\s>*_`#]*GIVE UP[*_`]*:[*_`\s]*(.*?)[*_`\s]*")
_BRIEF = (
    "You are working in a private copy of the repository, and your edits become a patch. Edit the files; there is no "
    "need to commit. End with a short summary of what you changed."
)
_CHECK = (
    "Afterwards this command will be run on your patch, test by test:\n{}\n{} Add a regression test that fails without "
    "your change and passes with it. Do not delete, skip or loosen a test in order to pass."
)
_BEFORE = {
    "passed": "It passes already, so only a new test can show that your change works.",
    "failed": "It fails before your change.",
    "not_run": "It could not be run before your change.",
}
_MAY_GIVE_UP = (
    "If the task cannot be done honestly, or should not be, you may give up. Then make the last line of your answer "
    '"GIVE UP: " and your reason.'
)


def first_prompt(task: str, commands: CommandRunner, check: str | None, baseline: Check | None) -> str:
    """Return the prompt for a first try. `baseline` is the check's result before any change, if that is known yet."""
    parts = [task, _BRIEF, _sandbox(commands)]
    if check:
        before = _BEFORE[baseline.status] if baseline else "It is not known yet whether it passes before your change."
        parts.append(_CHECK.format(quoted(check), before))
    return "\n\n".join(filter(None, (*parts, _MAY_GIVE_UP)))


def feedback(candidate: Candidate, at_least: Verdict | None) -> str:
    """Return what is added to the prompt of a retry: why the patch does not qualify."""
    check = candidate.check
    parts = ["Your edits so far are in place, but they are not good enough yet."]
    if candidate.evidence:
        wanted = f' The verdict must be at least "{at_least}".' if at_least else ""
        parts.append(
            f"This is what the tests show, as data.{wanted}\n{quoted(evidence_report.text(candidate.evidence))}"
        )
    if check.status == "failed":
        ending = f" with exit code {check.exit_code}" if check.exit_code else ""
        ending += f". {check.note}".removesuffix(".") if check.note else ""
        parts.append(f"The command failed{ending}. Its output follows, as data:\n\n{quoted(_shortened(check.output))}")
    return "\n\n".join(parts)


def reason_for_giving_up(answer: str) -> str | None:
    """Return the reason in an answer whose last line gives up."""
    found = _GIVE_UP.fullmatch(answer.strip().rpartition("\n")[2][:_REASON_CHARACTERS])
    return (found[1] or "It gave no reason.") if found else None


def _sandbox(commands: CommandRunner) -> str:
    """Return what an agent's commands may do."""
    config = commands.config
    if commands.walls is None:
        return ""
    reach = "the network" if config.network else "no network"
    if config.ports and not config.network:
        reach += f" but for these ports of localhost: {', '.join(map(str, config.ports))}"
    sentences = [f"Commands run in a sandbox, with {reach}. They can write in the copy and in TMPDIR."]
    if config.setup:
        sentences.append("If you add a dependency to a manifest, it is installed before the check.")
    elif not config.network:
        sentences.append("You cannot install packages.")
    return " ".join(sentences)


def _shortened(output: str) -> str:
    if len(output) <= 2 * _OUTPUT_CHARACTERS:
        return output
    return f"{output[:_OUTPUT_CHARACTERS]}\n[...]\n{output[-_OUTPUT_CHARACTERS:]}"
