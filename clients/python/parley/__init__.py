"""Parley's Python client: `from parley import Client`, or `AsyncClient` for asyncio, and the types of their results."""

from importlib import import_module

from parley_protocol.release import VERSION as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parley.async_client import AsyncClient
    from parley.service import mcp_service
    from parley.subscription import AsyncSubscription, Subscription
    from parley.sync_client import Client
    from parley_protocol.agents import AgentInfo, AgentList, Answer, Attachment, Usage
    from parley_protocol.code import Execution
    from parley_protocol.conversations import ConversationList, Transcript
    from parley_protocol.delegation import Applied, Branch, Candidate, Check, Delegation, FileChange
    from parley_protocol.errors import ParleyError
    from parley_protocol.evidence import Evidence, ListedTest
    from parley_protocol.gemini import AutoConsult, Consultation, GeminiStatus
    from parley_protocol.handshake import ServerHello
    from parley_protocol.jobs import Deleted, Event, EventPage, Job, JobChange, JobList, JobPage
    from parley_protocol.notifications import Progress
    from parley_protocol.panels import Contribution, Meeting, Panel, PanelAnswers
    from parley_protocol.reviews import Dismissals, Finding, Fix, Proof, Review
    from parley_protocol.usage import UsageSummary
    from parley_protocol.verification import Verification
else:

    def __getattr__(name: str) -> object:
        """Import a public name on first use. Type checkers must not see this, or they would accept any name.

        The Stop hook runs after every turn, and mostly needs neither asyncio nor a client.
        """
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'parley' has no attribute {name!r}")


__all__ = [
    "AgentInfo",
    "AgentList",
    "Answer",
    "Applied",
    "AsyncClient",
    "AsyncSubscription",
    "Attachment",
    "AutoConsult",
    "Branch",
    "Candidate",
    "Check",
    "Client",
    "Consultation",
    "Contribution",
    "ConversationList",
    "Delegation",
    "Deleted",
    "Dismissals",
    "Event",
    "EventPage",
    "Evidence",
    "Execution",
    "FileChange",
    "Finding",
    "Fix",
    "GeminiStatus",
    "Job",
    "JobChange",
    "JobList",
    "JobPage",
    "ListedTest",
    "Meeting",
    "Panel",
    "PanelAnswers",
    "ParleyError",
    "Progress",
    "Proof",
    "Review",
    "ServerHello",
    "Subscription",
    "Transcript",
    "Usage",
    "UsageSummary",
    "Verification",
    "__version__",
    "mcp_service",
]

_HOMES = {
    "parley.async_client": ["AsyncClient"],
    "parley.service": ["mcp_service"],
    "parley.subscription": ["AsyncSubscription", "Subscription"],
    "parley.sync_client": ["Client"],
    "parley_protocol.agents": ["AgentInfo", "AgentList", "Answer", "Attachment", "Usage"],
    "parley_protocol.code": ["Execution"],
    "parley_protocol.conversations": ["ConversationList", "Transcript"],
    "parley_protocol.delegation": ["Applied", "Branch", "Candidate", "Check", "Delegation", "FileChange"],
    "parley_protocol.errors": ["ParleyError"],
    "parley_protocol.evidence": ["Evidence", "ListedTest"],
    "parley_protocol.gemini": ["AutoConsult", "Consultation", "GeminiStatus"],
    "parley_protocol.handshake": ["ServerHello"],
    "parley_protocol.jobs": ["Deleted", "Event", "EventPage", "Job", "JobChange", "JobList", "JobPage"],
    "parley_protocol.notifications": ["Progress"],
    "parley_protocol.panels": ["Contribution", "Meeting", "Panel", "PanelAnswers"],
    "parley_protocol.reviews": ["Dismissals", "Finding", "Fix", "Proof", "Review"],
    "parley_protocol.usage": ["UsageSummary"],
    "parley_protocol.verification": ["Verification"],
}
