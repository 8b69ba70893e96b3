"""Has the best candidate reviewed and mended. The review is a job of its own, and one step of the delegation."""

from collections.abc import Awaitable, Callable

from parley_daemon.steps.steps import Steps
from parley_protocol.delegation import Delegation
from parley_protocol.errors import Code, ParleyError
from parley_protocol.reviews import Review, ReviewParams

RunReview = Callable[[Steps, ReviewParams], Awaitable[Review]]
"""Runs a review as a step, and returns its result. Raises if it cannot begin."""


async def review_best(steps: Steps, run_review: RunReview, params: ReviewParams, result: Delegation) -> None:
    """Give the result its `fix`. If the review fails, the best patch stands as it is, with a warning."""
    steps.set_stage("reviewing the best patch", forgets_members=True)
    try:
        review = await run_review(steps, params)
    except ParleyError as error:
        steps.raise_if_stopped()
        if error.code == Code.STORAGE:
            raise
        result.warnings.append(f"The best patch was not reviewed. {error.message} {error.suggestion}")
        return
    result.fix = review.fix
    result.warnings += review.warnings
    if review.unreviewed or not (review.fix and review.fix.stopped):
        result.warnings.append(f"The review is not whole: see `parley jobs show {review.job_id}`. {review.message}")
