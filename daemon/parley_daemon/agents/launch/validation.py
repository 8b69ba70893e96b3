"""Checks a request against the description of its agent, and refuses what that CLI cannot take."""

from collections.abc import Sequence

from msgspec.structs import replace

from parley_daemon.agents.base import Agent
from parley_daemon.agents.launch import arguments
from parley_daemon.agents.turn import Turn
from parley_daemon.system.wording import refusal
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS


def check_config(agent: Agent) -> None:
    """Raise if a setting that says how to start the agent could not be read."""
    if agent.config_error:
        cure = f"Until that is corrected {agent.name} is not run, since it would start without that setting."
        raise ParleyError.failure(Code.CONFIGURATION, agent.config_error, cure)


def check_prompt(agent: Agent, prompt: str) -> None:
    """Raise if the prompt is longer than Parley or the CLI takes."""
    if len(prompt.encode(errors="replace")) > LIMITS.prompt_bytes:
        limit = f"{LIMITS.prompt_bytes:,} bytes"
    elif agent.max_prompt_characters and len(prompt) > agent.max_prompt_characters:
        limit = f"{agent.max_prompt_characters:,} characters"
    else:
        return
    error = agent.fault(f"takes a prompt of at most {limit}.", Code.TOO_LARGE)
    error.data["limit"] = "prompt_bytes"
    raise error


def check_turn(agent: Agent, turn: Turn) -> None:
    """Raise if the CLI would have to drop the turn's `effort` or its images."""
    if (effort := turn.options.effort) and effort not in agent.efforts:
        cure = f"It takes {', '.join(agent.efforts)}." if agent.efforts else "Ask claude, codex, gemini or qwen."
        raise refusal(f"{agent.name} cannot take the `effort` {effort}.", cure, "unsupported")
    if turn.images and agent.one_shot and not agent.takes_images:
        raise images_refused(agent, turn)


def images_refused(agent: Agent, turn: Turn) -> ParleyError:
    """Return the error for a turn with images that the agent cannot take."""
    return refusal(
        f"{agent.name} cannot take the image {turn.images[0].name}.",
        "Ask claude, codex, gemini or qwen.",
        "unsupported",
    )


def supported_args(agent: Agent) -> list[str]:
    """Return the flags that a request may pass to the agent. Where read-only is enforced, the config only narrows."""
    configured = agent.config.supported_args
    if not agent.enforces_read_only:
        return configured or []
    return [option for option in agent.safe_options if configured is None or option in configured]


def with_args(agent: Agent, turn: Turn, args: Sequence[str]) -> Turn:
    """Return the turn with a request's own arguments, or raise if the agent may not be given one of them."""
    if not agent.enforces_read_only:
        return replace(turn, args=arguments.checked(agent.name, args, supported_args(agent)))
    options = arguments.as_options(agent.name, args, supported_args(agent))
    model = options.pop("--model", options.pop("-m", turn.model))
    return replace(turn, model=model, args=[f"{name}={value}" for name, value in options.items()])
