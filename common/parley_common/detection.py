"""Tells a hedge, an open choice or a risky step from ordinary words.

Patterns are phrases, not regular expressions: nothing has to be compiled when the Stop hook starts, and no
pattern that a user adds can make matching slower than linear. `patterns.py` describes them.
"""

import re
from collections.abc import Iterator

from parley_common.patterns import BUILT_IN

CLASSES = ("uncertainty", "complex_decision", "critical_operation")

_GAP = 5  # words that "..." may stand for
_MOST_REPORTED = 20
_WORD = re.compile(r"\w+(?:'\w+)?|\?")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s")
_QUOTED = re.compile(r"``.{1,500}?``|`[^`]*`|\"[^\"]*\"|“[^“”]*”|「[^「」]*」|(?<!\w)'[^']{3,300}'(?![a-z])")
_LOG_LINE = re.compile(
    r"\[?\d\d(\d\d-\d\d-|:\d\d:)|\[?(ERROR|WARN|INFO|DEBUG|FATAL|TRACE|FAIL|CRITICAL|NOTICE)"
    r"|\[\w+\] |\$ |npm (ERR|WARN|warn)"
    r"|(error|warning|fatal|hint|note)(\[\w+\])?: |[\w.]+(Error|Exception|Warning): |Traceback |\S+:\d+:"
)


class Hit:
    """One match of one pattern. Not a NamedTuple, since importing `typing` would slow the Stop hook down."""

    def __init__(self, kind: str, words: str, sentence: str, *, is_users_own: bool) -> None:
        self.kind = kind
        self.words = words
        self.sentence = sentence
        self.is_users_own = is_users_own


class _Term:
    """One word of a phrase, with its alternatives: `a|b`, `stem*` or `*ending`."""

    def __init__(self, text: str) -> None:
        choices = text.split("|")
        self.words = {choice for choice in choices if "*" not in choice}
        self.starts = tuple(choice[:-1] for choice in choices if choice.endswith("*"))
        self.ends = tuple(choice[1:] for choice in choices if choice.startswith("*"))

    def fits(self, word: str) -> bool:
        return word in self.words or word.startswith(self.starts) or word.endswith(self.ends)


class _Phrase:
    """A run of terms, in which None stands for the gap `...`."""

    def __init__(self, text: str) -> None:
        self.terms = [None if word == "..." else _Term(word) for word in text.strip(". ").split()]

    def spans(self, words: list[str], known: set[str], sentence: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each match in `words`.

        `known` and `sentence` only serve to rule one out quickly.
        """
        for term in self.terms:
            if term and term.words.isdisjoint(known) and not any(map(sentence.__contains__, term.starts + term.ends)):
                return
        for start in range(len(words)):
            places = {start}
            for term in self.terms:
                if term is None:
                    places = {place + skipped for place in places for skipped in range(_GAP + 1)}
                elif not (places := {place + 1 for place in places if place < len(words) and term.fits(words[place])}):
                    break
            if places:
                yield start, min(places)


class Detector:
    """Matches the built-in patterns and the user's own. `warnings` has the lines that it could not use."""

    def __init__(self, users_patterns: str = "") -> None:
        self.warnings: list[str] = []
        self._lists: dict[str, list[_Phrase]] = {"ignore": []}
        self._rules: list[tuple[str, list[list[_Phrase]]]] = []
        self._read(BUILT_IN)
        self._built_in = len(self._rules)
        self._read(users_patterns)

    def find(self, text: str) -> list[str]:
        """Return each hit as "class: the words that matched"."""
        return [f"{kind}: {words}" for kind, words in self.hits(text)]

    def hits(self, text: str) -> list[tuple[str, str]]:
        """Return the class and the matched words of the first few different hits."""
        found: dict[tuple[str, str], None] = {}
        for hit in self.scan(text):
            found[hit.kind, hit.words] = None
            if len(found) >= _MOST_REPORTED:
                break
        return list(found)

    def scan(self, text: str) -> Iterator[Hit]:
        """Yield every hit in the text, sentence by sentence."""
        for sentence in own_sentences(text):
            words = _WORD.findall(sentence)
            known = set(words)
            for phrase in self._lists["ignore"]:
                for start, end in list(phrase.spans(words, known, sentence)):
                    words[start:end] = [""] * (end - start)
            for number, (kind, parts) in enumerate(self._rules):
                if matched := _match(parts, words, known, sentence):
                    yield Hit(kind, matched, sentence, is_users_own=number >= self._built_in)

    def _read(self, patterns: str) -> None:
        """Add the rules and lists of a text of patterns, with a warning for each line that cannot be used."""
        section = ""
        for number, raw in enumerate(patterns.lower().replace("\u2019", "'").splitlines(), 1):
            line = raw.partition("#")[0].strip()
            if line.startswith("["):
                section = line.strip("[] ")
            elif not line:
                continue
            elif not (parts := self._parts(line)):
                self.warnings.append(f"line {number} is ignored: it has a word that no text can match.")
            elif section in CLASSES:
                self._rules.append((section, parts))
            elif section == "ignore" or section.startswith("@"):
                self._lists.setdefault(section, []).extend(parts[0])
            else:
                self.warnings.append(f"line {number} is ignored: it is not under one of [{'], ['.join(CLASSES)}].")

    def _parts(self, line: str) -> list[list[_Phrase]] | None:
        """Return the phrases that may match each part of a line `x + y`, or None if the line cannot match any text.

        Hyphens split words in the text, so they do here too.
        """
        texts = [part.strip() for part in line.replace("-", " ").split(" + ")]
        if not all(text in self._lists if text.startswith("@") else _is_plain(text) for text in texts):
            return None
        return [self._lists[text] if text.startswith("@") else [_Phrase(text)] for text in texts]


def _is_plain(phrase: str) -> bool:
    """Return whether a phrase has only letters, digits and the signs that patterns use, and no lone `*`."""
    letters = phrase.replace("...", "").translate(dict.fromkeys(map(ord, " |*'_"))).replace("?", "q")
    return letters.isalnum() and "*" not in phrase.replace("|", " ").split()


def _match(parts: list[list[_Phrase]], words: list[str], known: set[str], sentence: str) -> str | None:
    """Return the words that match each of a rule's parts, or None if some part has no match."""
    matched = []
    for phrases in parts:
        span = next((span for phrase in phrases for span in phrase.spans(words, known, sentence)), None)
        if span is None:
            return None
        matched.append(" ".join(filter(None, words[span[0] : span[1]]))[:100])
    return " + ".join(matched)


def own_sentences(text: str) -> Iterator[str]:
    """Yield the writer's own sentences in lower case, without code, quotations and pasted logs."""
    fence = ""
    for raw in text.replace("\u2019", "'").replace("\u2018", "'").splitlines():
        line = raw.strip()
        if fence:
            fence = "" if line.startswith(fence) and not line.strip(fence[0]) else fence
        elif line.startswith(("```", "~~~")) and line[0] not in line.lstrip(line[0]):
            fence = line[: len(line) - len(line.lstrip(line[0]))]
        elif raw.startswith(("    ", "\t")) and not line.startswith(("- ", "* ")):
            continue
        elif line and not line.startswith(">") and not _LOG_LINE.match(line[:200]):
            yield from _SENTENCE_END.split(_QUOTED.sub(" _ ", line).lower())
