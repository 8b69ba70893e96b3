"""A few lines on what an agent did, so that a model can judge its answer."""

from parley import AsyncClient
from parley_mcp.results.pages import first_items, first_page
from parley_mcp.tool import Json
from parley_protocol.agents import Answer
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Job, JobPage
from parley_protocol.limits import LIMITS

_HEADINGS = {"read": "read", "search": "searched", "command": "ran", "edit": "edited", "other": "used"}
_LISTED = 8
_TARGET_CHARACTERS = 100


async def summary(client: AsyncClient, job_id: str) -> Json:
    """Return a `trail` with the first few targets of each action, or nothing if the agent used no tool."""
    try:
        page = await client.events(job_id, limit=LIMITS.job_events)
    except ParleyError:  # an older daemon keeps no trail
        return {}
    trail: dict[str, list[str]] = {}
    for event in page.events:
        if event.action:
            target = (event.target or event.tool or "(not stored)")[:_TARGET_CHARACTERS]
            outcome = "" if event.status == "completed" else f" ({event.status})"
            trail.setdefault(_HEADINGS[event.action], []).append(target + outcome)
    shortened = {heading: first_items(list(dict.fromkeys(targets)), _LISTED) for heading, targets in trail.items()}
    return {"trail": shortened} if trail else {}


def changes(result: Answer | Job) -> Json:
    """Return a job's `changed_files` and `warnings`, each only if there are any."""
    facts = {"changed_files": first_items(result.changed_files), "warnings": result.warnings}
    return {key: value for key, value in facts.items() if value}


def data(result: Answer | JobPage) -> Json:
    """Return the `data` of an answer with a schema, if it fits in a page. A longer one is to be read from the pages."""
    return {"data": result.data} if result.data is not None and first_page(result.text) == result.text else {}
