"""Which of an agent's messages make up its answer."""

import re

from msgspec import Struct

from parley_protocol.codec import repair

_EDGE = 300  # characters kept of each end of a message

_SIGN_OFF = re.compile(
    r"\W*(all |task |review )?(done|finished|completed?|that'?s (all|it))\W*"
    r"|[^\n{\[`]*\b(see|is|are|as|review|answer|findings|analysis|summary) above[.!]?\s*",
    re.I,
)
_ANNOUNCEMENT = re.compile(
    r"\W*((first|now|next|ok(ay)?),? )?(let me|let's|i'll|i will|i'm going to|i need to)\b", re.I
)


class AgentMessage(Struct):
    """What an agent says between two tool calls. Only its ends are kept here, as it may be very long."""

    start: int
    length: int = 0
    head: str = ""
    tail: str = ""
    has_words: bool = False

    def extend(self, text: str) -> None:
        self.length += len(text)
        self.head += text[: _EDGE - len(self.head)]
        self.tail = (self.tail + text[-_EDGE:])[-_EDGE:]
        self.has_words = self.has_words or not text.isspace()

    def has_text(self, text: str) -> bool:
        """Return whether this message is `text`, as far as its length and its ends tell."""
        text = repair(text)
        return len(text) == self.length and text.startswith(self.head) and text.endswith(self.tail)

    @property
    def is_sign_off(self) -> bool:
        return len(self.head) < _EDGE and bool(_SIGN_OFF.fullmatch(self.head))

    @property
    def is_announcement(self) -> bool:
        """Whether it only says what the agent is about to do."""
        return self.tail.rstrip().endswith(":") or (
            "\n" not in self.head.strip() and bool(_ANNOUNCEMENT.match(self.head))
        )


def first_of_answer(previous: AgentMessage | None, last: AgentMessage) -> AgentMessage:
    """Return the message with which the answer begins.

    That is the last one: what comes before a tool call is a remark, however long it is. But an agent may give its
    findings, tick off its list with a tool, and end with a bare "Done."
    """
    if previous and last.is_sign_off and not previous.is_announcement:
        return previous
    return last
