"""What a docstring says of its function, and of each parameter: in Google's, NumPy's or Sphinx's style."""

import re
from typing import NamedTuple

_SECTION = "(?:Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments|Other Parameters)"
_DEEPER_LINES = r"(?:\n+(?P=indent)[ \t]+\S.*)*"

_NUMPY_NAMES = r"\**(?P<names>\w+(?:, *\w+)*)(?: *:.*)?$"

_GOOGLE_SECTION = re.compile(rf"^(?P<indent> *){_SECTION}: *(?P<body>{_DEEPER_LINES})$", re.M | re.I)
_GOOGLE_ENTRY = re.compile(
    rf"^(?P<indent> +)(?:[-*] +)?[*`]*(?P<names>\w+)[*`]*(?: *\(.*?\))? *(?::| --? )(?P<text>.*{_DEEPER_LINES})", re.M
)
_NUMPY_SECTION = re.compile(
    rf"^{_SECTION}\n-{{3,}} *$(?P<body>(?:\n+(?!.+\n-{{3,}})(?:[ \t].*|{_NUMPY_NAMES}))*)", re.M | re.I
)
_NUMPY_ENTRY = re.compile(rf"^(?P<indent>){_NUMPY_NAMES}(?P<text>{_DEEPER_LINES})", re.M)
_SPHINX_ENTRY = re.compile(
    rf"^(?P<indent> *):(?P<role>param|arg|type) (?:[^:\n]* )?(?P<names>\w+):(?P<text>.*{_DEEPER_LINES})", re.M
)


class Docstring(NamedTuple):
    """A parsed docstring. `description` is all of it that is not about a parameter."""

    description: str
    parameters: dict[str, str]


def read_docstring(text: str) -> Docstring:
    """Split a docstring into its description and its parameters' descriptions.

    A section with lines that cannot be read stays in the description.
    """
    if re.match(rf"{_SECTION}: *\n\S", text):  # on the first line, it has lost its indentation
        section, gap, rest = text.partition("\n\n")
        text = section.replace("\n", "\n    ") + gap + rest
    entries = [each for each in _SPHINX_ENTRY.finditer(text) if each["role"] != "type"]
    text = _SPHINX_ENTRY.sub("", text)
    for heading, entry in ((_NUMPY_SECTION, _NUMPY_ENTRY), (_GOOGLE_SECTION, _GOOGLE_ENTRY)):
        for found in list(heading.finditer(text)):
            entries += entry.finditer(found["body"])
            if not entry.sub("", found["body"]).strip():
                text = text.replace(found[0], "", 1)
    parameters = {name.strip(): " ".join(each["text"].split()) for each in entries for name in each["names"].split(",")}
    return Docstring(re.sub(r"\n{3,}", "\n\n", text).strip(), parameters)
