"""Starts a review as a panel."""

from pathlib import Path

from msgspec.structs import replace

from parley_common.home import Home
from parley_daemon.config.caller import Caller
from parley_daemon.features.panels.service import PanelService, StartedPanel
from parley_daemon.features.review.changes import Changes
from parley_daemon.features.review.reviewers import ask_reviewers
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.request import working_folder
from parley_daemon.system.git import Git
from parley_protocol.agents import RunParams
from parley_protocol.errors import ParleyError
from parley_protocol.panels import Review, ReviewParams


class ReviewService:
    """Answers `panels.review`."""

    def __init__(self, home: Home, panels: PanelService, runs: Path) -> None:
        self._home = home
        self._panels = panels
        self._runs = runs

    async def start(self, caller: Caller, request: ReviewParams) -> StartedPanel[Review]:
        if request.cwd is None:
            raise ParleyError.invalid_params("a review needs a `cwd` inside a git repository.")
        subject = f"the commits since {request.base}" if request.base else "the uncommitted changes"
        params = RunParams(prompt=f"Review {subject}", cwd=request.cwd, timeout=request.timeout)
        git = Git(working_folder(caller, params, self._home), caller.env, self._runs)
        changes = await Changes.gather(git, caller, request.base)
        review = Review(root=str(changes.root), message="The review is under way.", left_out=changes.left_out)
        if not changes.parts:
            review.message = f"There are no changes {'that can be reviewed' if changes.left_out else 'to review'}."
            review.message += " Uncommitted ones do not count, since a base was given." if request.base else ""
            review.unreviewed = changes.too_large  # reviewing nothing of a real change is no pass
            return StartedPanel(None, review)
        agents = self._panels.members(caller, request.agents, prefer_read_only=True)
        record = JobRecord.new("review", ",".join(agents), changes.root)
        review.job_id = record.job_id
        return self._panels.start(
            caller,
            replace(params, cwd=review.root),
            record,
            review,
            lambda panel: ask_reviewers(panel, review, changes, agents, request.focus),
        )
