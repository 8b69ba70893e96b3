"""Masks what looks like a key, in text that is sent without the user having asked for it."""

import re

_MASK = "[masked]"
_WHOLE = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----.*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|\Z)"
    r"|(?<![\w-])(?:[sprk]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|pypi-|AIza|ya29\.|eyJ)[\w.-]{16,}"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|(?<![\w+=-])(?=[\w+-]{0,200}\d)(?=[\w+-]{0,200}[A-Z])(?=[\w+-]{0,200}[a-z])[A-Za-z0-9+]{32,}[\w+/=-]*",
    re.S,
)
_WORD = r"(?:keys?|secrets?|token|pass(?:word|wd|phrase)|(?<=_)pass|pwd|credentials?)"
_LABEL = rf"(?:(?<![a-z]){_WORD}[_-][\w-]{{1,30}}|{_WORD})"  # SECRET_KEY_BASE, but not monkey_patch
_VALUE = r"[^\s\"'`]"
# In each alternative, the group is the label, which stays. The rest of the match is masked.
_AFTER_A_LABEL = re.compile(
    rf"({_LABEL}[\"'`*]{{0,3}}[ \t]{{0,20}}(?::=|=>|[:=])[ \t*\"'`]{{0,24}}){_VALUE}{{6,}}"
    rf"|(--[\w-]{{0,20}}{_LABEL} [\"']?)(?!-){_VALUE}{{6,}}"
    rf"|(\b(?:Bearer|Basic) )(?={_VALUE}{{0,200}}[\d=]){_VALUE}{{6,}}"
    rf"|({_LABEL}(?: is| was)? [\"'`]?)(?=[\w+/=-]{{0,200}}\d)[\w+/=-]{{20,}}+(?!\.\w)"
    r"|(://[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@)",
    re.I,
)


def mask_keys(text: str) -> str:
    """Return the text with each key, token or password that is recognized replaced by "[masked]"."""
    return _AFTER_A_LABEL.sub(lambda match: next(filter(None, match.groups())) + _MASK, _WHOLE.sub(_MASK, text))
