"""Which of a request's own `args` reach a CLI. A model may have chosen them, so none may widen access."""

import itertools
import re
from collections.abc import Collection, Sequence

from parley_protocol.errors import Code, ParleyError

_WIDENING = re.compile(
    r"^-y$|yolo|danger|bypass|unsafe|approv|permission|sandbox|trust|allow|full.?auto|auto.?edit|accept.?edit"
    r"|^--yes|^--force|add-dir|include-dir|policy|mcp|--settings|--tools",
    re.I,
)


def may_widen_access(arguments: Sequence[str]) -> bool:
    """Return whether any flag among the arguments looks as if it gave a CLI more access."""
    return any(_WIDENING.search(argument) for argument in arguments if argument.startswith("-"))


def checked(agent: str, arguments: Sequence[str], supported: Collection[str]) -> list[str]:
    """Return the arguments, or raise unless each is a supported one or the value of the flag before it."""
    value_may_follow = False
    for before, argument in itertools.pairwise(["", *arguments]):
        is_flag = argument.startswith("-")
        name = argument.partition("=")[0] if is_flag else argument
        names_a_model = name == "--model" or (before == "--model" and not is_flag)
        if _WIDENING.search(argument) and not names_a_model:
            raise _refusal(agent, argument, "could widen its access", supported)
        if "\0" in argument or not (name in supported or (value_may_follow and not is_flag)):
            raise _refusal(agent, argument, "is not among its `supported_args`", supported)
        value_may_follow = is_flag and "=" not in argument
    return list(arguments)


def as_options(agent: str, arguments: Sequence[str], supported: Collection[str]) -> dict[str, str]:
    """Check arguments whose flags all take a value, and return the values by flag.

    A flag without one is refused, since it would swallow whichever of Parley's came next.
    """
    options = {}
    rest = iter(checked(agent, arguments, supported))
    for argument in rest:
        name, joined, value = argument.partition("=")
        options[name] = value if joined else next(rest, "")
        if not options[name] or options[name].startswith("-"):
            raise _refusal(agent, name, "needs a value", supported)
    return options


def _refusal(agent: str, argument: str, problem: str, supported: Collection[str]) -> ParleyError:
    usable = [name for name in supported if not _WIDENING.search(name)]
    cure = f"It takes: {', '.join(usable) or 'none'}. The user can add others as `extra_args` in config.toml."
    return ParleyError.failure(Code.FORBIDDEN, f"{agent}: the argument {argument[:100]!r} {problem}.", cure)
