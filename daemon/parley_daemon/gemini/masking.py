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
_AFTER_A_LABEL = re.compile(
    r"((?:key|secret|token|password|passwd|pwd|credentials?)[\"'`]? ?[:=] ?[\"'`]?|\b(?:Bearer|Basic) (?=\S*[\d=]))"
    r"[^\s\"'`]{6,}"
    r"|(://[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@)",
    re.I,
)


def mask_keys(text: str) -> str:
    return _AFTER_A_LABEL.sub(lambda match: (match[1] or match[2]) + _MASK, _WHOLE.sub(_MASK, text))
