"""Settles what a daemon that was killed left behind. Nothing is run again."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

from parley_common.config import Config
from parley_common.home import Home
from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.output.events import AgentEvent, Text
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.runners import one_shot
from parley_daemon.jobs.job import ActiveJob, interruption
from parley_daemon.jobs.running.changed_files import estimate_changes
from parley_daemon.jobs.store import JobStore
from parley_daemon.system.log import explain
from parley_daemon.system.processes.tree import ProcessTree
from parley_protocol.agents import AgentConfig
from parley_protocol.limits import LIMITS


async def end_leftover_processes(leftovers: Sequence[Path]) -> None:
    """End the processes of earlier daemons, given their run folders. Mostly their reapers have done so already."""
    await asyncio.gather(*(ProcessTree(folder).end(LIMITS.kill_seconds) for folder in leftovers))


async def interrupt_unended_jobs(
    home: Home, store: JobStore, leftovers: Sequence[Path], conclude: Callable[[ActiveJob], None]
) -> None:
    """End each job that was queued or running as `interrupted`, with all that can be found of its work.

    Members end before their parents. `conclude` is called with each job just before its end is stored.
    """
    for record in sorted(store.unended(), key=lambda each: -each.seq):
        record.length = store.text_length(record.seq)
        job = ActiveJob(store, store.open(record), is_new_work=False)
        try:
            _close_trail(job, store)
            for folder in leftovers:
                await _take_unread_text(job, folder / job.id, home)
            await estimate_changes(job, home.runs)
            conclude(job)
        except Exception as error:  # one odd job must not keep the others from ending
            explain(error)
        await job.finish(interruption())


def _close_trail(job: ActiveJob, store: JobStore) -> None:
    """Mark whatever was under way, in the job's trail and among its attempts, as interrupted."""
    for event in store.events(job.record.seq, 0, LIMITS.job_events):
        if event.status == "running":
            job.trail.update(event, status="interrupted")
    attempts = job.record.attempts
    if attempts and attempts[-1].status == "running":
        attempts[-1].status = "interrupted"
        attempts[-1].duration = max(job.record.duration - sum(each.duration for each in attempts), 0)
        job.trail.add(attempts[-1].number, "end", status="interrupted", error_type="interrupted")


async def _take_unread_text(job: ActiveJob, folder: Path, home: Home) -> None:
    """Add to the job's text what its last attempt had printed, and the daemon had not stored yet."""
    if not folder.exists():
        return
    stored = job.text_length - job.record.attempt_start

    def keep_the_rest(event: AgentEvent) -> None:
        if isinstance(event, Text) and (rest := event.text[max(stored - reply.length, 0) :]):
            job.say(rest)

    reply = Reply(keep_the_rest, job.drain)
    name = job.record.base or job.record.agent
    agent = Catalog(Config(agents={name: AgentConfig()}), home.cache).find(name)
    if agent.one_shot:
        with contextlib.suppress(OSError):
            await one_shot.read_again(agent.one_shot.reader(reply, agent.fault), folder)
