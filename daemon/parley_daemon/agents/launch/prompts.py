"""Keeps a prompt plain text on its way through a CLI that would look for commands in it."""

_AT_NOTE = "In the prompt below, each \\@ stands for a plain at sign.\n"


def without_commands(prompt: str) -> str:
    """Return the prompt with a line before it, if its start could be taken for a command.

    The CLIs run a leading `/init` or `$init`, some even after white space.
    """
    return prompt if prompt[:1].isalnum() or not prompt else f"Prompt:\n{prompt}"


def without_attachments(prompt: str) -> str:
    """Return the prompt with each `@` escaped, and with no command at its start.

    One-shot gemini and qwen inline every `@path`. A backslash stops that, but reaches the model, so a note explains it.
    """
    return _AT_NOTE + prompt.replace("@", "\\@") if "@" in prompt else without_commands(prompt)


def with_instructions(prompt: str, system_prompt: str | None) -> str:
    """Return the prompt after the system prompt, for an agent that has no separate place for one."""
    return f"{system_prompt}\n\n{prompt}" if system_prompt else prompt
