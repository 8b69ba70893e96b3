"""`parley jobs show --trail`: a job's steps, or what its agent did, as a timeline."""

from datetime import datetime

from parley import Client
from parley.cli.output import terminal
from parley_protocol.jobs import Event, EventPage, Job
from parley_protocol.limits import LIMITS

_SAID_CHARACTERS = 70


def show_trail(client: Client, job: Job) -> None:
    """Print a job's trail, one line for each event, with the seconds since the first."""
    page = client.events(job.job_id, limit=LIMITS.job_events)
    if terminal.wants_json():
        terminal.show_json(page)
    elif page.events:
        terminal.write("".join(_lines(client, job, page)))
    elif job.kind == "verification" and job.status == "completed":
        terminal.note("This job ran no check: it used the kept results of earlier runs.")
    else:
        terminal.note("This job has no trail. A queued job has none yet.")


def _lines(client: Client, job: Job, page: EventPage) -> list[str]:
    start = datetime.fromisoformat(page.events[0].time)
    lines = []
    for event in page.events:
        seconds = (datetime.fromisoformat(event.time) - start).total_seconds()
        label = event.step or event.action or event.kind
        lines.append(f"{seconds:6.1f} s  {label:<8} {terminal.one_line(_detail(client, job, event))}\n")
    return lines


def _detail(client: Client, job: Job, event: Event) -> str:
    """Return what an event's line says after its time and its label."""
    match event.kind:
        case "start":
            return (event.agent or "") + (f" (attempt {event.attempt})" if len(job.attempts) > 1 else "")
        case "step":
            subject = " ".join(filter(None, (event.member, event.agent, event.target)))
            return ": ".join(filter(None, (subject, event.outcome or event.status)))
        case "tool":
            outcome = "" if event.status == "completed" else f" ({event.status})"
            return (event.target or event.tool or "") + outcome
        case "text":
            said = client.job(job.job_id, offset=event.offset or 0, limit=_SAID_CHARACTERS, with_remarks=True)
            first_line, _, rest = said.text.lstrip().partition("\n")
            return first_line + ("..." if said.next_offset and not rest else "")
        case "steer":
            return event.target or ""
        case "usage":
            return terminal.run_summary("", None, None, event.usage)
    return " ".join(filter(None, (event.status, event.error_type if event.error_type != event.status else None)))
