"""Messages of the `conversations` capability.

Conversations are named within one repository, or outside any repository within one folder.
"""

from typing import Annotated

from msgspec import Meta, Struct

from parley_protocol.jobs import Status
from parley_protocol.params import Params


class ConversationListParams(Params, frozen=True):
    """The parameters of `conversations.list`."""

    cwd: Annotated[str | None, Meta(description="Only those of this folder's repository, or of this folder.")] = None


class ConversationParams(Params, frozen=True):
    """The parameters of a method that takes one conversation."""

    name: str
    cwd: str | None = None


class ConversationInfo(Struct):
    """A conversation. `agent` is the one that a follow-up goes to."""

    name: str
    folder: str
    agent: str
    turns: int
    updated_at: str
    summary: str


class ConversationList(Struct):
    """The result of `conversations.list`, the latest first."""

    conversations: list[ConversationInfo]


class Exchange(Struct):
    """One turn. `jobs.get` has its prompt and its answer."""

    job_id: str
    agent: str
    status: Status


class Transcript(Struct):
    """The result of `conversations.get`."""

    name: str
    turns: list[Exchange]
