"""What a docstring says of its function, and of each parameter: in Google's, NumPy's or Sphinx's style."""

import re
from typing import NamedTuple

_SECTION = "(?:Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments|Other Parameters)"
_DEEPER_LINES = r"(?:\n+(?P=indent)[ \t]+\S.*)*"

_GOOGLE_SECTION = re.compile(rf"^(?P<indent> *){_SECTION}: *(?P<body>{_DEEPER_LINES})$", re.M | re.I)
_GOOGLE_ENTRY = re.compile(rf"^(?P<indent> +)\**(?P<names>\w+)(?: *\(.*?\))? *:(?P<text>.*{_DEEPER_LINES})", re.M)
_NUMPY_SECTION = re.compile(rf"^{_SECTION}\n-{{3,}} *$(?P<body>(?:\n(?!.+\n-{{3,}}).*)*)", re.M | re.I)
_NUMPY_ENTRY = re.compile(rf"^(?P<indent>)\**(?P<names>\w+(?:, *\w+)*).*(?P<text>{_DEEPER_LINES})", re.M)
_SPHINX_ENTRY = re.compile(
    rf"^(?P<indent> *):(?P<role>param|arg|type) (?:[^:\n]* )?(?P<names>\w+):(?P<text>.*{_DEEPER_LINES})", re.M
)


class Docstring(NamedTuple):
    """`description` is all that is not about a parameter."""

    description: str
    parameters: dict[str, str]


def read_docstring(text: str) -> Docstring:
    entries = [each for each in _SPHINX_ENTRY.finditer(text) if each["role"] != "type"]
    text = _SPHINX_ENTRY.sub("", text)
    for section, entry in ((_NUMPY_SECTION, _NUMPY_ENTRY), (_GOOGLE_SECTION, _GOOGLE_ENTRY)):
        for found in section.finditer(text):
            entries += entry.finditer(found["body"])
        text = section.sub("", text)
    parameters = {name.strip(): " ".join(each["text"].split()) for each in entries for name in each["names"].split(",")}
    return Docstring(re.sub(r"\n{3,}", "\n\n", text).strip(), parameters)
