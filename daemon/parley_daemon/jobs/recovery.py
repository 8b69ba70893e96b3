"""Settles what a daemon that was killed left behind. Nothing is run again."""

import contextlib
from pathlib import Path

from parley_daemon.agents import file_driver
from parley_daemon.agents.base import OneShotAgent
from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.reply import Reply
from parley_daemon.files import remove_folder
from parley_daemon.jobs.board import interruption
from parley_daemon.jobs.live import LiveJob
from parley_daemon.jobs.store import JobStore
from parley_daemon.processes import ProcessTree
from parley_protocol.config import AgentConfig, Config
from parley_protocol.errors import ParleyError
from parley_protocol.home import Home
from parley_protocol.limits import LIMITS


async def recover(home: Home, store: JobStore) -> None:
    leftovers = list(home.runs.iterdir())
    if leftovers:  # the reaper has most likely done this, unless it was killed too
        await ProcessTree(home.runs).end(LIMITS.kill_seconds)
    for record in store.unended():
        record.job.length = store.text_length(record.seq)
        live = LiveJob(store, record)
        for folder in leftovers:
            _take_unread_text(live, folder / live.job.job_id, home)
        live.finish(None, interruption())
    for folder in leftovers:
        remove_folder(folder)


def _take_unread_text(live: LiveJob, folder: Path, home: Home) -> None:
    """The CLI may have printed more than had been stored."""
    stored = live.job.length

    def keep_the_rest(text: str) -> None:
        if rest := text[max(stored - reply.length, 0) :]:
            live.write(rest)

    reply = Reply(keep_the_rest, lambda _activity: None)
    agent = Catalog(Config(agents={live.job.agent: AgentConfig()}), home.cache).find(live.job.agent)
    with contextlib.suppress(OSError, ParleyError):
        if isinstance(agent, OneShotAgent):
            file_driver.read_again(agent, folder, reply)
