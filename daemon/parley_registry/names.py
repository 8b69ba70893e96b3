"""Makes Python identifiers out of arbitrary names."""

import keyword
import re
import unicodedata


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def is_name(text: str) -> bool:
    """Return whether `text` can be a name in Python code."""
    return text.isidentifier() and not keyword.iskeyword(text)


def identifiers(names: list[str]) -> dict[str, str]:
    """Map each name to an identifier of its own. A name that is an identifier already stays as it is."""
    chosen = {name: name for name in names if name == _slug(name)}
    taken = set(chosen)
    for name in names:
        if name not in chosen:
            slug = candidate = _slug(name)
            number = 1
            while candidate in taken:
                candidate = f"{slug}_{(number := number + 1)}"
            chosen[name] = candidate
            taken.add(candidate)
    return chosen


def _slug(name: str) -> str:
    """Return `name` with whatever keeps it from being an identifier replaced."""
    slug = "".join(c if f"_{c}".isidentifier() else "_" for c in unicodedata.normalize("NFKC", name.strip()))
    return f"_{slug}" if not slug.isidentifier() else f"{slug}_" if keyword.iskeyword(slug) else slug
