import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley_protocol.errors import Code, ParleyError
from parley_protocol.handshake import ClientHello, ProtocolRange, Software, State, Step, advance
from parley_protocol.negotiation import negotiate

triples = st.tuples(st.integers(0, 2), st.integers(0, 11), st.integers(0, 1))


def text(triple):
    return ".".join(map(str, triple))


def hello(lowest="1.0.0", preferred="1.0.0", **more):
    return ClientHello(Software("test", "1"), ProtocolRange(lowest, preferred), **more)


@given(triples, triples, st.sets(triples, min_size=1))
def test_the_protocol_is_the_highest_within_both_ranges_or_there_is_none(lowest, preferred, spoken):
    common = [version for version in spoken if lowest <= version <= preferred]
    request = hello(text(lowest), text(preferred))
    protocols = list(map(text, spoken))
    if common:
        assert negotiate(request, protocols, {}).protocol == text(max(common))
    else:
        with pytest.raises(ParleyError) as refusal:
            negotiate(request, protocols, {})
        assert refusal.value.code == Code.NO_COMMON_PROTOCOL
        assert refusal.value.data == {"supported": list(map(text, sorted(spoken)))}


@given(triples, triples)
def test_a_capability_is_granted_when_its_major_matches_and_it_is_no_lower(needed, offered):
    agreement = negotiate(hello(capabilities={"x": text(needed)}), ["1.0.0"], {"x": text(offered)})
    granted = offered[0] == needed[0] and offered >= needed
    assert agreement.capabilities == ({"x": text(offered)} if granted else {})
    assert ("x" in agreement.declined) != granted


@pytest.mark.parametrize("asked", [{"x": "2.0.0"}, {}])
def test_a_required_capability_that_is_not_granted_refuses_the_hello(asked):
    with pytest.raises(ParleyError) as refusal:
        negotiate(hello(capabilities=asked, required=["x"]), ["1.0.0"], {"x": "1.0.0"})
    assert refusal.value.code == Code.MISSING_CAPABILITY


def test_a_version_that_is_no_semver_is_named():
    with pytest.raises(ParleyError, match="'one' is not a semantic version"):
        negotiate(hello("one"), ["1.0.0"], {})


def test_the_handshake_has_exactly_one_path():
    allowed = {}
    for state in State:
        for step in Step:
            try:
                allowed[state] = step, advance(state, step)
            except ParleyError as error:
                assert error.code == Code.HANDSHAKE  # noqa: PT017
    assert list(allowed.values()) == [(Step.HELLO, State.GREETED), (Step.READY, State.READY), (Step.CALL, State.READY)]
