"""What a review was asked to do, and what it reads from the repository and the settings before it starts."""

from pathlib import Path

from msgspec import Struct

from parley_daemon.features.review.changes.parts import Changes
from parley_daemon.features.review.changes.selection import Selection
from parley_daemon.features.review.changes.versions import TextOf
from parley_daemon.features.review.findings.memory import Memory
from parley_daemon.features.review.prompts import Brief
from parley_daemon.steps.sources import CopySource
from parley_daemon.steps.workflow import WorkflowRequest
from parley_daemon.workspaces.commands import CommandRunner
from parley_daemon.workspaces.snapshot import MakeTree
from parley_daemon.workspaces.subject import Subject
from parley_protocol.reviews import ReviewParams


class ReviewRequest(WorkflowRequest, frozen=True, kw_only=True):
    """A review's request, with what a resumed review needs in order to be of the same changes."""

    params: ReviewParams
    """With the defaults filled in, a candidate's own id as `job`, and no `patch`."""
    patch: bytes
    subject: Subject
    digest: str
    """Of the changes."""
    last_ids: list[str] | None
    """The findings that were open before this review."""


class Copying(Struct, frozen=True):
    """How to make copies of the version under review."""

    source: CopySource
    make_tree: MakeTree


class ProofPlan(Struct, frozen=True, kw_only=True):
    """Who proves findings, and which tests their fixes must not break."""

    provers: dict[str, str]
    """The vendor of each agent that may prove, the preferred first."""
    vendors: dict[str, str]
    most_proofs: int
    intent: str
    check: str | None
    check_commands: CommandRunner
    """Runs the check in the request's folder. A prover's own command runs at the root."""


class ReviewPlan(Struct, frozen=True, kw_only=True):
    """All that a review's job needs besides its request."""

    root: Path
    changes: Changes
    selection: Selection
    brief: Brief
    memory: Memory
    text_of: TextOf | None
    """None where reviewers need a copy, because the version under review is not checked out."""
    copying: Copying | None
    proofs: ProofPlan | None
