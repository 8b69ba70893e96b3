"""Whatever a CLI or a model prints, a parser gives a result or a ParleyError. The framings are in test_framing.py."""

import contextlib
import json
from pathlib import Path

from hypothesis import example, given
from hypothesis import strategies as st

from parley_common.config import Config
from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.output.events import Text
from parley_daemon.agents.output.reply import Reply
from parley_daemon.features.meetings.votes import read_ballot
from parley_daemon.features.review.findings.reading import read_findings
from parley_protocol import codec
from parley_protocol.agents import AgentConfig
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Job

TYPES = "system result stream_event init message tool_use error turn.completed turn.failed item.completed item.started"
TYPES += " assistant user tool_result"
KEYS = "subtype status role content result event delta text item error message usage stats models"
KEYS += " input_tokens retry_delay_ms tool_id parameters command changes"
WORDS = ["success", "assistant", "api_retry", "agent_message", "Reconnecting", "[API Error: 429]", "\ud83d", "한", " "]

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from([*KEYS.split(), "type"]), inner, max_size=4)
    ),
    max_leaves=6,
)
events = st.builds(
    lambda kind, rest: json.dumps({**rest, "type": kind}).encode() + b"\n",
    st.sampled_from(TYPES.split()),
    st.dictionaries(st.sampled_from(KEYS.split()), values, max_size=4),
)
logs = st.sampled_from(
    [b"Attempt 1 failed Retrying after 99999999999999ms\n", b"Retrying in 5s\n", b"[log_1] x succeeded\n"]
)


@given(
    st.sampled_from(["claude", "gemini", "codex", "qwen", "local", "custom"]),
    st.lists(events | logs | st.binary()),
    st.integers(-9, 255),
)
@example("codex", [b'{"type": "turn.completed", "usage": {"input_tokens": 1%s}}\n' % (b"0" * 400)], 0)
def test_a_reader_survives_any_output_and_its_text_can_be_stored(name, pieces, exit_code):
    agent = Catalog(Config(agents={"custom": AgentConfig()}), Path()).find(name)
    events = []
    reply = Reply(events.append)
    reader = agent.one_shot.reader(reply, agent.fault)
    reader.stderr.on_line = lambda line: agent.read_log_line(line, reply)
    with contextlib.suppress(ParleyError):
        for piece in pieces:
            reader.feed(piece)
        reader.finish(exit_code)
        assert reply.has_answer
    text = [event.text for event in events if isinstance(event, Text)]
    assert "".join(text).encode().decode() == "".join(text)
    job = Job(job_id="", agent="", cwd="", created_at="", model=reply.model, usage=reply.usage and reply.usage.usage)
    assert codec.decode(codec.encode(job))["agent"] == ""


@given(
    st.lists(
        st.sampled_from(["VOTE", ":", " ", "agree", "dis", "*", "\n", ">", "|", "\u0130", "\u2028"])
        | st.text(max_size=2)
    )
)
def test_nothing_counts_as_agreement_without_saying_so(pieces):
    reply = "".join(pieces)
    assert read_ballot(reply).vote == "abstain" or "vote:" in "".join(
        reply.lower().replace("*", "").replace("_", "").replace("`", "").split()
    )


@given(
    st.lists(
        st.sampled_from(
            ["{", "}", "[", "]", '"findings"', '"title"', '"line"', ":", ",", "1" * 5000, '"\\ud83d"', "NaN", "```"]
        )
    )
)
@example(['{"findings":[{"title":"a","line":', "1" * 5000, "}]}"])
def test_a_reply_is_read_as_findings_only_if_it_has_them(pieces):
    reading = read_findings("".join(pieces), "ann")
    assert not reading.whole or '"findings":[' in "".join(pieces)
    assert codec.decode(codec.encode(reading.findings)) is not None
