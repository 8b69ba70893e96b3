"""`parley jobs resume`, and what the other `jobs` commands show of a job that was cut short."""

import json
import re
import signal
import subprocess

import pytest

from compat.releases import EARLIER, needs_history
from parley import ParleyError
from support import real_clis
from support.members import members
from support.reviewers import INJECTION
from support.shell_agents import install_shell_agents
from support.waiting import until
from support.world import write

HOLD = ": > ~/holding; until [ -e ~/go ]; do /bin/sleep 0.05; done"
TASK = f"one: echo right > value; echo run >> ~/one.runs\ntwo: {HOLD}; echo other > value"
DELEGATE = ("delegate", "-a", "one,two", "--check", "sh test.sh", TASK)
FINDINGS = f"echo '{json.dumps({'findings': [INJECTION | {'quote': 'os.system('}]})}'"


def start_until_held(world, *arguments):
    """Run a command until an agent has reached `HOLD`. Return the command's process and its job's id."""
    holding = world.user_home / "holding"
    holding.unlink(missing_ok=True)
    process = world.start().popen("parley", *arguments, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    until(holding.exists)
    return process, next(job.job_id for job in world.client().jobs().jobs if job.parent is None)


def release(world):
    world.start()  # which ends any agent that a killed daemon has left
    (world.user_home / "go").touch()


def runs_of(world, agent):
    return (world.user_home / f"{agent}.runs").read_text().count("run")


def comparable(text):
    """Return a command's output without what differs between any two runs: ids, times and durations."""
    text = re.sub(r"job_[0-9a-f]+|review-[0-9a-f]+", "ID", text)
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:.+Z]+", "TIME", text)
    return re.sub(r'[\d.]+ s\b *|"(duration|execution_time)": [\d.e-]+', "SECONDS", text)


@pytest.fixture
def delegates(world, project):
    """Install the shell agents `one` and `two` without a sandbox, so that they can leave marks in HOME."""
    real_clis.use_sandbox(world, "bubblewrap")
    install_shell_agents(world, "one", "two")
    world.always_configured += 'sandbox = "off"\n'
    world.configure()


@pytest.mark.parametrize("flags", [(), ("--json",)], ids=["text", "json"])
@pytest.mark.parametrize(("script", "code"), [("echo whole", 0), ("echo half; exit 3", 1)], ids=["completes", "fails"])
def test_a_resumed_question_prints_and_exits_as_an_undisturbed_one(world, script, code, flags):
    members(world, ann=f"{HOLD}; {script}")
    _, job_id = start_until_held(world, "ask", "-a", "ann", "Why?")
    world.signal(signal.SIGKILL)
    release(world)
    resumed = world.parley("jobs", "resume", job_id, *flags, code=code)
    undisturbed = world.parley("ask", "-a", "ann", "Why?", *flags, code=code)
    assert comparable(resumed.stderr) == comparable(undisturbed.stderr)
    if flags:
        varying = {"job_id": "", "duration": 0}
        assert json.loads(resumed.stdout) | varying == json.loads(undisturbed.stdout) | varying
    else:
        assert resumed.stdout == undisturbed.stdout


def test_a_resumed_question_with_a_schema_prints_its_value(world):
    members(world, ann=f"""{HOLD}; echo '{{"safe": true}}'""")
    schema = write(world.root / "schema.json", {"type": "object", "required": ["safe"]})
    _, job_id = start_until_held(world, "ask", "-a", "ann", "--schema", schema, "Safe?")
    world.signal(signal.SIGKILL)
    release(world)
    assert world.parley("jobs", "resume", job_id).stdout == '{\n  "safe": true\n}\n'


def test_a_resumed_consultation_prints_as_an_undisturbed_one(world):
    members(world, ann=f"{HOLD}; echo whole")
    world.configure('[gemini]\ncli_command = "ann"\nrate_limit_delay = 0\n[agents.ann]\n')
    _, job_id = start_until_held(world, "consult", "Why?")
    world.signal(signal.SIGKILL)
    release(world)
    resumed = world.parley("jobs", "resume", job_id, "--json")
    assert comparable(resumed.stdout) == comparable(world.parley("consult", "Why?", "--json").stdout)


def test_a_resumed_consultation_is_logged_and_counted(world):
    members(world, ann=f"{HOLD}; echo whole")
    world.configure('[gemini]\ncli_command = "ann"\nrate_limit_delay = 0\n[agents.ann]\n')
    _, job_id = start_until_held(world, "consult", "Why?")
    world.signal(signal.SIGKILL)
    release(world)
    world.parley("jobs", "resume", job_id)
    status = world.client().gemini_status()
    assert [(each.id, each.query, each.status) for each in status.consultations] == [
        (job_id, "Why?", "error"),
        (job_id, "Why?", "success"),
    ]
    assert (status.failed_consultations, status.successful_consultations) == (1, 1)


@pytest.mark.parametrize(
    ("command", "reply", "code"),
    [
        (("ask", "Why?"), "echo because", 0),
        (("ask", "Why?"), "exit 3", 1),
        (("meet", "Ship it?"), "echo 'VOTE: agree'", 0),
        (("review", "--fail-on", "high"), FINDINGS, 1),
    ],
    ids=["panel", "panel that fails", "meeting", "review that fails its gate"],
)
def test_a_resumed_panel_asks_only_the_rest_and_ends_as_an_undisturbed_one(world, git, command, reply, code):
    members(world, ann=f"echo run >> ~/ann.runs; {reply}", bob=f"{HOLD}; {reply}")
    _, job_id = start_until_held(world, *command, "-a", "ann,bob")
    client = world.client()
    until(lambda: any(job.agent == "ann" and job.ended for job in client.jobs().jobs))
    world.signal(signal.SIGKILL)
    release(world)
    resumed = world.parley("jobs", "resume", job_id, code=code)
    assert runs_of(world, "ann") == 1
    git("checkout", "-q", "-b", "other")  # or the next review would be compared with this one
    undisturbed = world.parley(*command, "-a", "ann,bob", code=code)
    # Answers stand in the order in which they came.
    assert sorted(comparable(resumed.stdout).splitlines()) == sorted(comparable(undisturbed.stdout).splitlines())
    assert comparable(resumed.stderr) == comparable(undisturbed.stderr)


def cut_a_delegation_short(world, ending):
    """Return the id of a delegation that was ended after `one` had passed the check, while `two` was at work."""
    process, job_id = start_until_held(world, *DELEGATE)
    first = world.client().delegation(job_id).candidates[0].job_id
    assert world.outcome(first).status == "completed"
    if ending == "cancelled":
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    else:
        world.signal(signal.SIGKILL)
    assert world.outcome(job_id).status == ending
    return job_id


@pytest.mark.usefixtures("delegates")
@pytest.mark.parametrize("ending", ["cancelled", "interrupted"])
def test_a_delegation_that_was_cut_short_shows_and_applies_its_best(world, ending):
    job_id = cut_a_delegation_short(world, ending)
    best = world.client().delegation(job_id).best
    shown = world.parley("jobs", "show", job_id, code=1)
    assert re.search(rf"^{best} +one +passed ", shown.stdout, re.M)
    assert shown.stdout.endswith(f"  parley jobs diff {best}\n  parley jobs apply {best}\n")
    assert shown.stderr.count(f"parley jobs resume {job_id}") == 1
    assert json.loads(world.parley("jobs", "show", job_id, "--json", code=1).stdout)["delegation"]["best"] == best
    assert world.parley("jobs", "diff", job_id).stdout.endswith("-wrong\n+right\n")
    assert world.parley("jobs", "apply", "last").stdout == f"Applied {best} in {world.project}:\n  value\n"
    assert (world.project / "value").read_text() == "right\n"


@pytest.mark.usefixtures("delegates")
@pytest.mark.parametrize("ending", ["cancelled", "interrupted"])
def test_a_resumed_delegation_ends_as_an_undisturbed_one(world, ending):
    job_id = cut_a_delegation_short(world, ending)
    assert world.parley("jobs").stderr == f"To go on with the {ending} delegation: parley jobs resume {job_id}\n"
    release(world)
    resumed = world.parley("jobs", "resume", "last")
    assert runs_of(world, "one") == 1
    assert world.parley("jobs").stderr == ""
    assert comparable(resumed.stdout) == comparable(world.parley(*DELEGATE).stdout)


@pytest.mark.usefixtures("delegates")
def test_a_delegations_trail_has_each_step_with_its_outcome(world):
    release(world)
    result = json.loads(world.parley(*DELEGATE, "--json").stdout)
    one, two = (candidate["job_id"] for candidate in result["candidates"])
    trail = world.parley("jobs", "show", "--trail", result["job_id"]).stdout
    assert re.search(rf" s  edit +{one} one: .+\n", trail)
    assert re.search(rf" s  check +{one} .*: the change passed the check\n", trail)
    assert re.search(rf" s  check +{two} .*: the change failed the check\n", trail)


def test_ctrl_c_cancels_a_resumed_job_and_detach_returns_at_once(world):
    members(world, ann=f"{HOLD}; echo whole")
    _, job_id = start_until_held(world, "ask", "-a", "ann", "Why?")
    world.signal(signal.SIGKILL)
    process, _ = start_until_held(world, "jobs", "resume", job_id)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert world.outcome(job_id).status == "cancelled"
    assert world.parley("jobs", "resume", "--detach", job_id).stdout == f"{job_id}\n"
    assert not world.client().job(job_id).ended
    release(world)
    assert world.outcome(job_id).text == "whole\n"


def test_the_list_names_only_the_newest_few_that_can_be_resumed(world):
    client = world.client()
    ids = [client.cancel(world.begin("!sleep 600")).job_id for _ in range(5)]
    commands = [f"To go on with the cancelled question: parley jobs resume {job_id}" for job_id in ids[:1:-1]]
    more = "2 more can be resumed; `parley jobs --json` marks them as `resumable`."
    assert world.parley("jobs").stderr.splitlines() == [*commands, more]


def test_a_refusal_says_why(world):
    completed = world.ask("hi", "echo").job_id
    writer = world.client().cancel(world.begin("!sleep 600", access="write")).job_id
    world.configure("store_prompts = false")
    private = world.client().cancel(world.begin("!sleep 600")).job_id
    assert "resume" not in world.parley("jobs").stderr
    running = world.begin("!sleep 600")
    reasons = {
        completed: "was not cut short",
        writer: "edits your checkout",
        private: "`store_prompts` was off",
        running: "is still",
        "nope": "there is no job 'nope'",
    }
    for job_id, reason in reasons.items():
        refused = world.parley("jobs", "resume", job_id, code=1)
        assert refused.stdout == ""
        assert reason in refused.stderr
    assert reasons[writer] in json.loads(world.parley("jobs", "resume", "--json", writer, code=1).stdout)["error"]


@needs_history
def test_a_daemon_from_before_resuming_is_said_to_be_older(world):
    EARLIER["0.7.0"].start_daemon(world)
    job_id = world.begin("!sleep 600")  # a daemon that is busy is not replaced
    with pytest.raises(ParleyError) as caught:
        world.client().resume(job_id)
    assert re.fullmatch(r"The daemon is older \(.+\)\. Run `parley daemon stop` .*", caught.value.suggestion)
    assert caught.value.suggestion in world.parley("jobs", "resume", job_id, code=1).stderr
