import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley_protocol import codec
from parley_protocol.errors import ParleyError
from parley_protocol.framing import AnyFramer, HeaderFramer, LineFramer


def split_feed(stream, cuts):
    framer = AnyFramer(limit=20)
    edges = [0, *sorted(cuts), len(stream) + 300]
    frames = [frame for start, end in pairwise(edges) for frame in framer.feed(stream[start:end])]
    return [None if isinstance(frame, ParleyError) else frame for frame in (*frames, *framer.close())]


cuts = st.lists(st.integers(0, 300))


@given(st.sampled_from([LineFramer, HeaderFramer]), st.lists(st.text(max_size=12)), cuts)
def test_any_split_of_the_bytes_gives_the_same_messages(framing, texts, cuts):
    messages = [json.dumps(text, ensure_ascii=False).encode() for text in texts]
    assert split_feed(b"".join(map(framing.frame, messages)), cuts) == [m if len(m) <= 20 else None for m in messages]


@given(
    st.lists(st.sampled_from([b"Content-Length:", b"content-type: x", b" 2", b"99", b"\r\n", b"\n", b"{}", b"\xff"])),
    cuts,
)
def test_any_split_of_nonsense_gives_the_same_outcome_too(pieces, cuts):
    assert split_feed(b"".join(pieces), cuts) == split_feed(b"".join(pieces), [])


def test_headers_may_end_in_bare_line_feeds():
    assert split_feed(b"Content-Length: 2\n\n{}\n\nContent-Length: 1\r\n\r\n5", []) == [b"{}", b"5"]


def test_after_a_bad_header_the_daemon_answers_and_hangs_up(world):
    raw = world.raw()
    raw.send(b"Content-Length: -1\r\n\r\n{}")
    header, body = raw.reader.read().split(b"\r\n\r\n")
    assert header == b"Content-Length: %d" % len(body)
    assert json.loads(body)["error"]["code"] == -32700


def test_an_endless_line_is_reported_once_before_it_ends():
    framer = LineFramer(limit=10)
    assert [frame.data for frame in framer.feed(b"x" * 11)] == [{"limit": "message_bytes"}]
    assert list(framer.feed(b"x" * 100 + b"\n\r\n{}\r\n[]")) == [b"{}\r"]
    assert list(framer.close()) == [b"[]"]


def test_nesting_is_allowed_to_the_limit_and_no_further():
    assert codec.decode(b"[" * 64 + b"]" * 63 + b"," + b"[]," * 100 + b'"[[[["]')
    for depth in (65, 1_000_000):
        with pytest.raises(ParleyError, match="64 levels"):
            codec.decode(b"[" * depth + b"]" * depth)


def test_a_lone_surrogate_is_read_and_is_repaired_unless_sent_exactly():
    assert codec.decode(rb'["\ud83d"]') == ["\ud83d"]
    assert codec.encode(["\ud83d é"]) == '["\ufffd é"]'.encode()
    assert codec.decode(codec.encode(["/caf\udce9"], exact=True)) == ["/caf\udce9"]


@pytest.mark.parametrize("data", [b"{", b'"\xff"', rb'["\ud83d", NaN]', b"1e999", b"\0"])
def test_what_is_not_json_is_a_parse_error(data):
    with pytest.raises(ParleyError, match="Parse error"):
        codec.decode(data)
