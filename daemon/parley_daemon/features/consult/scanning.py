"""Scans a reply for patterns. That takes time in proportion to its length, so it runs in a worker process."""

from parley_common.detection import Detector
from parley_common.restraint import reasons_to_consult
from parley_protocol.gemini import Detection


def detect(text: str, users_patterns: str, source: str) -> Detection:
    """Return the patterns that a text shows. `source` is the name that warnings give to the user's patterns file."""
    detector = Detector(users_patterns)
    found = detector.find(text)
    return Detection(
        has_uncertainty=bool(found),
        found_patterns=found,
        warnings=[f"{source}: {warning}" for warning in detector.warnings],
    )


def is_worth_consulting(reply: str, users_patterns: str) -> bool:
    """Return whether a reply shows real uncertainty or risk.

    A passing hedge, or a question for the user, does not count.
    """
    return bool(reasons_to_consult(Detector(users_patterns), reply))
