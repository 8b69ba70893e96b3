"""Which of the detector's hits are worth interrupting a turn for. Most hedges are only a manner of speaking."""

import itertools
import re

from parley_common.detection import Detector, Hit, own_sentences

_MOST_HITS = 50
_SHORT_REPLY_WORDS = 50
_CLOSING_SENTENCES = 3
_PASSING_HEDGE = re.compile(r"\w+|i (think|believe|guess|assume|suppose|hope|wonder)|in theory|것 같\w+")
_ABOUT_THE_USERS_WISH = re.compile(r"\?|\byou('d| would)? (mean|meant|want|wanted|like|prefer)\b|까요")
_TO_THE_USER = re.compile(r"\?|\b(you|your|you're|you'd|let me know)\b|주세요|주시면|까요")


def reasons_to_consult(detector: Detector, reply: str) -> list[Hit]:
    """Return the detector's hits in a reply that justify a second opinion.

    A risky step counts, and so does any pattern of the user's own. A choice that is put to the user does not, and a
    passing hedge such as "probably" only in a reply that hedges throughout.
    """
    hits = list(itertools.islice(detector.scan(reply), _MOST_HITS))
    if not hits:
        return []
    closing = list(own_sentences(reply))[-_CLOSING_SENTENCES:]
    ends_with_the_user = any(map(_TO_THE_USER.search, closing))
    doubts = [hit for hit in hits if hit.kind == "uncertainty" and not _ABOUT_THE_USERS_WISH.search(hit.sentence)]
    is_short = len(reply.split()) <= _SHORT_REPLY_WORDS
    is_hedged_throughout = len({hit.sentence for hit in doubts}) >= (1 if is_short else 3)

    def counts(hit: Hit) -> bool:
        if hit.is_users_own or hit.kind == "critical_operation":
            return True
        if hit.kind == "complex_decision":
            return not (ends_with_the_user or _TO_THE_USER.search(hit.sentence))
        if _PASSING_HEDGE.fullmatch(hit.words):
            return hit in doubts and is_hedged_throughout and not ends_with_the_user
        return hit in doubts

    return list(filter(counts, hits))
