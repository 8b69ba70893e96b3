"""The work on a reply that takes time in proportion to its length. It runs in a worker process."""

from parley_common.detection import Detector
from parley_common.restraint import reasons_to_consult
from parley_protocol.gemini import Detection


def detect(text: str, users_patterns: str, source: str) -> Detection:
    """`source` names the file of the user's patterns in warnings."""
    detector = Detector(users_patterns)
    found = detector.find(text)
    return Detection(bool(found), found, [f"{source}: {warning}" for warning in detector.warnings])


def is_worth_consulting(reply: str, users_patterns: str) -> bool:
    return bool(reasons_to_consult(Detector(users_patterns), reply))
