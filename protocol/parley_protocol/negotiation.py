"""Which protocol version and which capabilities a session gets."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from semver import Version

from parley_protocol.errors import Code, ParleyError
from parley_protocol.handshake import ClientHello


class Agreement(NamedTuple):
    """The versions that a session gets, and why it does not get the other capabilities that it asked for."""

    protocol: str
    capabilities: dict[str, str]
    declined: dict[str, str]


def negotiate(hello: ClientHello, protocols: Iterable[str], capabilities: Mapping[str, str]) -> Agreement:
    """Return the highest protocol version that both ends speak, and the capabilities that the client gets.

    It is an error if they have no version in common, or if a required capability is missing.
    """
    lowest = _parse(hello.protocol.min)
    highest = _parse(hello.protocol.preferred)
    supported = sorted(protocols, key=_parse)
    common = [version for version in supported if lowest <= _parse(version) <= highest]
    if not common:
        message = f"No common protocol version: the client takes {lowest} to {highest}, the daemon speaks "
        raise ParleyError(Code.NO_COMMON_PROTOCOL, f"{message}{', '.join(supported)}.", {"supported": supported})

    agreement = Agreement(common[-1], {}, {})
    for name, needed in hello.capabilities.items():
        offered = capabilities.get(name)
        if offered is None:
            agreement.declined[name] = "this daemon has no such capability"
        elif satisfies(offered, needed):
            agreement.capabilities[name] = offered
        else:
            agreement.declined[name] = f"this daemon has version {offered}, and the client needs {needed}"

    missing = {
        name: agreement.declined.get(name, "it is not among the Hello's `capabilities`")
        for name in hello.required
        if name not in agreement.capabilities
    }
    if missing:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in missing.items())
        raise ParleyError(
            Code.MISSING_CAPABILITY, f"A required capability is missing ({reasons}).", {"missing": missing}
        )
    return agreement


@lru_cache(maxsize=256)  # it is asked before each notification
def satisfies(offered: str, needed: str) -> bool:
    """Return whether `offered` has the same major version as `needed`, and is at least as new."""
    have = _parse(offered)
    want = _parse(needed)
    return have.major == want.major and have >= want


def _parse(text: str) -> Version:
    try:
        return Version.parse(text)
    except ValueError:
        raise ParleyError.invalid_params(f"{text!r} is not a semantic version such as '1.0.0'.") from None
