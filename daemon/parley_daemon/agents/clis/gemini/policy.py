"""The policy that gemini runs under. It leaves plan mode on its own, so only deny-by-default is read-only."""

from typing import Literal

import msgspec

from parley_daemon.agents.clis.gemini.settings import Layers
from parley_daemon.agents.launch.cli_settings import Document, read_settings, toml_value

_BASE = 900  # above anything that settings can allow
_HIGHEST = 999


class _Rule(msgspec.Struct, rename="camel"):
    tool_name: str | list[str]
    decision: Literal["allow", "deny", "ask_user"]
    priority: int
    subagent: str = ""
    mcp_name: str = ""
    args_pattern: str = ""
    command_prefix: str | list[str] = ""
    command_regex: str = ""
    modes: list[Literal["default", "autoEdit", "plan", "yolo"]] = []
    interactive: bool = False
    tool_annotations: dict[str, bool] = {}
    deny_message: str = ""


def policy_for(layers: Layers) -> str:
    """Return the policy as TOML. It denies everything, allows the turn's tools, and then has the user's rules."""
    tools = layers.tools()
    rules: list[Document] = [{"toolName": "*", "decision": "deny", "priority": _BASE}]
    if tools:
        rules.append({"toolName": tools, "decision": "allow", "priority": _BASE + 1, "allowRedirection": True})
    users = [rule for path in layers.policy_files() for rule in _rules_in(read_settings(path))]
    ranks = sorted({rule["priority"] for rule in users})
    for rule in users:
        priority = min(_BASE + 2 + ranks.index(rule["priority"]), _HIGHEST)
        if rule.get("decision") != "allow":  # with nobody to ask, "ask_user" means no
            rules.append({**rule, "decision": "deny", "priority": priority})
        elif allowed := _narrowed(rule, tools):  # it may be an exception to one of their denials
            rules.append({**rule, "toolName": allowed, "priority": min(priority, _HIGHEST - 1)})
    return "".join(
        "[[rule]]\n" + "".join(f"{toml_value(k)} = {toml_value(v)}\n" for k, v in rule.items()) for rule in rules
    )


def _rules_in(document: Document) -> list[Document]:
    """Return the valid rules of a policy file.

    gemini drops a whole file for one rule that it cannot read, and Parley's file must not be dropped.
    """
    rules = document.get("rule")
    return [_known_fields(rule) for rule in rules if _is_sound(rule)] if isinstance(rules, list) else []


def _is_sound(rule: object) -> bool:
    try:
        msgspec.convert(rule, _Rule)
    except msgspec.ValidationError:
        return False
    return True


def _known_fields(rule: Document) -> Document:
    return {key: rule[key] for key in _Rule.__struct_encode_fields__ if key in rule}


def _narrowed(rule: Document, tools: list[str]) -> list[str]:
    """Return those of `tools` that a rule is about."""
    named = [rule["toolName"]] if isinstance(rule["toolName"], str) else rule["toolName"]
    return [tool for tool in tools if tool in named or "*" in named]
